// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "host/sysfs.h"
#include "record/perf/evsel.h"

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

static void explain_descriptors(const char *name)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	note("cannot open %s: each event takes a descriptor a CPU, and the limit is %" PRIu64, name,
	     (uint64_t)limit.rlim_cur);
	suggest("fewer events, or a higher 'ulimit -Hn'");
}

int source_explain(int err, const char *name, const struct perf_event_attr *attr)
{
	if (source_error_is_permission(err)) {
		explain_permission(err, name, attr);
	} else if (source_error_is_unsupported(err)) {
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
	} else if (err == -EINVAL) {
		note("cannot open %s: the kernel finds it invalid, or cannot sample it for one process",
		     name);
		suggest("other terms or modifiers; markrec also needs Linux 6.1 or later");
	} else {
		note("cannot open %s: %s", name, g_strerror(-err));
	}
	return err;
}

int source_explain_offline(int cpu)
{
	note("cannot open the events: CPU %d has just gone offline", cpu);
	suggest("the same command again");
	return -ENODEV;
}

bool source_is_possible(void)
{
	struct perf_event_attr attr = source_dummy_attr();
	const int fd = source_open_attr(attr, SCOPE_SELF, -1, -1);
	const int err = MIN(fd, 0);

	if (fd >= 0)
		close(fd);
	if (!source_error_is_permission(err) && err != -ENOSYS)
		return true;
	source_explain(err, "perf events", &attr);
	return false;
}
