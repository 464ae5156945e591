// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into markrec, it refuses events as the machine named in $MACHINE does. A hardware event
 * that passes is opened as page faults, which a test can count.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define ARGUMENTS 6
#define ATOM_TYPE 10

static bool is_machine(const char *name)
{
	return !strcmp(getenv("MACHINE"), name);
}

/* perf_ibs_init() in arch/x86/events/amd/ibs.c, which gets the precise events. */
static int amd_error(const struct perf_event_attr *attr)
{
	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	return attr->precise_ip && (attr->exclude_guest || attr->exclude_kernel) ? EINVAL : 0;
}

/* m1_pmu_set_event_filter() in drivers/perf/apple_m1_cpu_pmu.c. */
static int apple_error(const struct perf_event_attr *attr)
{
	return attr->exclude_guest ? 0 : EOPNOTSUPP;
}

/* x86_pmu_event_init() in arch/x86/events/core.c. $ATOM is the one small core. */
static int hybrid_error(const struct perf_event_attr *attr, int cpu)
{
	return attr->type == (cpu == atoi(getenv("ATOM")) ? ATOM_TYPE : PERF_TYPE_RAW) ? 0 : ENOENT;
}

static int refusal(struct perf_event_attr *attr, int cpu)
{
	int err;

	if (is_machine("5.10"))
		return attr->read_format & PERF_FORMAT_LOST || attr->build_id ? EINVAL : 0;
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_RAW &&
	    attr->type != ATOM_TYPE)
		return 0;

	err = is_machine("amd")	  ? amd_error(attr) :
	      is_machine("apple") ? apple_error(attr) :
				    hybrid_error(attr, cpu);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_PAGE_FAULTS;
	attr->precise_ip = 0;
	return err;
}

long syscall(long number, ...)
{
	long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr;
	long args[ARGUMENTS];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < ARGUMENTS; i++)
		args[i] = va_arg(list, long);
	va_end(list);

	if (number == SYS_perf_event_open) {
		int err;

		attr = *(struct perf_event_attr *)args[0];
		args[0] = (long)&attr;
		err = refusal(&attr, (int)args[2]);
		if (err) {
			errno = err;
			return -1;
		}
	}
	return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

int uname(struct utsname *names)
{
	const int result = (int)syscall(SYS_uname, names);

	if (is_machine("5.10"))
		snprintf(names->release, sizeof(names->release), "5.10.0-32-amd64");
	return result;
}

/* The recorded program runs on the real machine. */
static __attribute__((constructor)) void leave_children_alone(void)
{
	unsetenv("LD_PRELOAD");
}
