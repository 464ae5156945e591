// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "host/sysfs.h"

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

int perf_open(struct perf_event_attr attr, struct scope scope, int cpu, int group)
{
	const int fd = (int)syscall(SYS_perf_event_open, &attr, scope.pid, cpu, group,
				    scope.flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int perf_open_try(struct perf_event_attr attr, struct scope scope, int cpu)
{
	int fd;

	attr.disabled = 1;
	fd = perf_open(attr, scope, cpu, -1);
	if (fd >= 0)
		close(fd);
	return MIN(fd, 0);
}

/* AMD's IBS refuses the flag with EINVAL, and Apple's PMU its absence with EOPNOTSUPP. */
bool perf_open_flip_exclude_guest(int err, struct perf_event_attr *attr)
{
	if (err != (attr->exclude_guest ? -EINVAL : -EOPNOTSUPP))
		return false;
	attr->exclude_guest = !attr->exclude_guest;
	return true;
}

bool perf_counts_losses(void)
{
	static _Atomic int answer = -1;

	if (answer < 0) {
		struct perf_event_attr attr = perf_dummy_attr();

		attr.read_format = PERF_FORMAT_LOST;
		answer = perf_open_try(attr, SCOPE_SELF, -1) != -EINVAL;
	}
	return answer;
}

/* The sysctl also stands for the "buddy" watchdog, as on Debian's arm64, which needs no counter. */
static bool watchdog_uses_pmu(void)
{
	g_autofree char *symbols = NULL;

	return g_file_get_contents("/proc/kallsyms", &symbols, NULL, NULL) &&
	       strstr(symbols, " watchdog_overflow_callback");
}

void perf_note_watchdog(void)
{
	if (sysctl_kernel("nmi_watchdog", 0) > 0 && watchdog_uses_pmu())
		note("the NMI watchdog holds one of the PMU's counters: sudo sysctl kernel.nmi_watchdog=0 frees it");
}

bool perf_open_was_denied(int err)
{
	return err == -EACCES || err == -EPERM;
}

bool perf_open_was_unsupported(int err)
{
	return err == -ENOENT || err == -ENODEV || err == -ENXIO || err == -EOPNOTSUPP;
}

static void explain_permission(int err, const char *name, const struct perf_event_attr *attr)
{
	const long paranoid = sysctl_kernel("perf_event_paranoid", 2);

	if (err == -EACCES && paranoid > 2) {
		note("cannot open %s: perf_event_paranoid is %ld, which forbids unprivileged profiling",
		     name, paranoid);
		suggest("sudo sysctl kernel.perf_event_paranoid=2");
	} else if (err == -EACCES && paranoid > 1 && !attr->exclude_kernel) {
		note("cannot open %s: perf_event_paranoid is %ld, which forbids profiling the kernel",
		     name, paranoid);
		suggest("the modifier :u, or sudo sysctl kernel.perf_event_paranoid=1");
	} else {
		note("cannot open %s: a security policy, such as a container's, forbids perf_event_open",
		     name);
		suggest("granting CAP_PERFMON (docker run --cap-add PERFMON)");
	}
}

static void explain_descriptors(const char *name)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	note("cannot open %s: each event takes a descriptor per CPU, and the limit is %" PRIu64,
	     name, (uint64_t)limit.rlim_cur);
	suggest("fewer events, or a higher 'ulimit -Hn'");
}

int perf_open_explain(int err, const char *name, const struct perf_event_attr *attr)
{
	uint32_t ibs;

	if (perf_open_was_denied(err)) {
		explain_permission(err, name, attr);
	} else if (perf_open_was_unsupported(err)) {
		note("cannot open %s: this machine cannot sample it%s", name,
		     attr->precise_ip ? " with that precision" : "");
		suggest("-e cpu-clock, which needs no hardware PMU");
	} else if (err == -EXDEV) {
		note("cannot open %s: none of the CPUs to record has that kind of core", name);
		suggest("a generic event such as cycles, or other CPUs in -C");
	} else if (err == -ENOSYS) {
		note("cannot open %s: this kernel or sandbox has no perf_event_open", name);
	} else if (err == -EMFILE) {
		explain_descriptors(name);
	} else if (err == -EINVAL && attr->precise_ip && sysfs_pmu_type("ibs_op", &ibs)) {
		note("cannot open %s: AMD's IBS, which gives precise samples, refuses it", name);
		suggest("the event without :p; or cycles:p as root, without :u or :k, and on older kernels with -a");
	} else if (err == -EINVAL) {
		note("cannot open %s: the kernel finds it invalid, or cannot sample it for one process",
		     name);
		suggest("other terms or modifiers, or Linux 6.1 or later");
	} else {
		note("cannot open %s: %s", name, g_strerror(-err));
	}
	return err;
}

int perf_open_explain_offline(int cpu)
{
	note("cannot open the events: CPU %d has just gone offline", cpu);
	suggest("the same command again");
	return -ENODEV;
}

bool perf_open_is_allowed(void)
{
	struct perf_event_attr attr = perf_dummy_attr();
	const int err = perf_open_try(attr, SCOPE_SELF, -1);

	if (!perf_open_was_denied(err) && err != -ENOSYS)
		return true;
	perf_open_explain(err, "perf events", &attr);
	return false;
}
