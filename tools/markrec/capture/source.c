// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "array.h"
#include "capture/source.h"
#include "capture/sysfs.h"
#include "diagnostic.h"
#include "perfdata/format.h"

/* It needs no privilege to watch the kernel. */
struct perf_event_attr source_dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = FILE_ATTR_SIZE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

void source_complete_attr(struct perf_event_attr *attr)
{
	attr->size = FILE_ATTR_SIZE;
	attr->sample_type |= SAMPLE_TYPE_BASE;
	attr->sample_id_all = 1;
	/* The ring reports a loss only once it has room again, which at the end it never does. */
	attr->read_format = PERF_FORMAT_LOST;
	/* Newer kernels want privilege for any stack that does not say this. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->disabled = 1;
	attr->enable_on_exec = 1;
	attr->inherit = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

static int open_on_cpu(struct source *source, pid_t pid, int cpu)
{
	struct source_cpu opened = {
		.fd = (int)syscall(SYS_perf_event_open, &source->attr, pid, cpu, -1,
				   PERF_FLAG_FD_CLOEXEC),
	};
	int err;

	if (opened.fd < 0)
		return -errno;

	err = ioctl(opened.fd, PERF_EVENT_IOC_ID, &opened.id) ? -errno : 0;
	g_array_append_val(source->cpus, opened);
	return err;
}

int source_open(struct source **result, const char *name, struct perf_event_attr attr,
		const struct target *target)
{
	struct source *source = g_new0(struct source, 1);

	source_complete_attr(&attr);
	source->name = g_strdup(name);
	source->attr = attr;
	source->cpus = array_of(struct source_cpu);
	array_for_each(const int, cpu, target->cpus) {
		const int err = open_on_cpu(source, target->pid, *cpu);

		if (err) {
			source_free(source);
			return err;
		}
	}
	*result = source;
	return 0;
}

void source_free(void *data)
{
	struct source *source = data;

	array_for_each(const struct source_cpu, cpu, source->cpus)
		close(cpu->fd);
	g_array_unref(source->cpus);
	g_free(source->name);
	g_free(source);
}

bool source_error_is_permission(int err)
{
	return err == -EACCES || err == -EPERM;
}

bool source_error_is_unsupported(int err)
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

int source_explain(int err, const char *name, const struct perf_event_attr *attr)
{
	if (source_error_is_permission(err)) {
		explain_permission(err, name, attr);
	} else if (source_error_is_unsupported(err)) {
		note("cannot open %s: this machine cannot sample it%s", name,
		     attr->precise_ip ? " with that precision" : "");
		suggest("-e cpu-clock, which needs no hardware PMU");
	} else if (err == -ENOSYS) {
		note("cannot open %s: this kernel or sandbox has no perf_event_open", name);
	} else if (err == -EMFILE) {
		note("cannot open %s: each event takes a descriptor a CPU, and they have run out",
		     name);
		suggest("fewer events, or a higher 'ulimit -Hn'");
	} else if (err == -EINVAL) {
		note("cannot open %s: the kernel finds it invalid, or cannot sample it for one process",
		     name);
		suggest("other terms or modifiers; markrec also needs Linux 6.1 or later");
	} else {
		note("cannot open %s: %s", name, g_strerror(-err));
	}
	return err;
}

bool source_is_possible(void)
{
	struct perf_event_attr attr = source_dummy_attr();
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	const int err = fd < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	if (!source_error_is_permission(err) && err != -ENOSYS)
		return true;
	source_explain(err, "perf events", &attr);
	return false;
}

void source_disable(const struct source *source)
{
	array_for_each(const struct source_cpu, cpu, source->cpus)
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
}

int source_collect(struct source *source, unsigned int index, uint64_t *lost)
{
	const int fd = array_at(struct source_cpu, source->cpus, index)->fd;
	struct {
		uint64_t count;
		uint64_t lost;
	} values;

	if (read(fd, &values, sizeof(values)) != sizeof(values))
		return fail(-EIO, "cannot read how many records of %s were lost: %m", source->name);

	source->count += values.count;
	source->lost += values.lost;
	*lost = values.lost;
	return 0;
}
