// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "array.h"
#include "capture/counters.h"
#include "capture/source.h"
#include "diagnostic.h"

/* The key comes first among the descriptors, and the group's leader after it. */
#define LEADER 1

void counters_init(struct counters *counters)
{
	*counters = (struct counters){ .fds = array_of(int), .specs = event_specs_new() };
}

void counters_release(struct counters *counters)
{
	array_for_each(const int, fd, counters->fds)
		close(*fd);
	g_array_unref(counters->fds);
	g_array_unref(counters->specs);
}

/* On no one CPU and not pinned: the group follows each thread, and shares the PMU with others. */
static int add_member(struct counters *counters, struct perf_event_attr attr, pid_t pid)
{
	const bool leads = counters->fds->len == LEADER;
	int fd;

	attr.size = FILE_ATTR_SIZE;
	attr.inherit = 1;
	attr.disabled = leads;
	attr.enable_on_exec = leads;
	fd = (int)syscall(SYS_perf_event_open, &attr, pid, -1,
			  leads ? -1 : *array_at(int, counters->fds, LEADER), PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;

	g_array_append_val(counters->fds, fd);
	return 0;
}

static int explain(const struct counters *counters, int err, const struct event_spec *spec)
{
	if (source_error_is_unsupported(err)) {
		note("cannot count %s: this machine has no such counter", spec->name);
		suggest("software events, such as task-clock and page-faults");
	} else if (err == -EINVAL && counters->specs->len) {
		note("cannot count %s: it does not fit on the PMU beside those before it",
		     spec->name);
		suggest("fewer events in --count");
	} else {
		source_explain(err, spec->name, &spec->attr);
	}
	return err;
}

static int add_counter(struct counters *counters, struct event_spec spec, pid_t pid)
{
	int err;

	spec.name = g_strdup(spec.name);
	spec.attr.sample_period = 0;
	spec.attr.freq = 0;
	err = add_member(counters, spec.attr, pid);
	if (source_error_is_permission(err) && !spec.has_modes) {
		g_autofree char *asked = spec.name;

		spec.name = event_spec_leave_out_kernel(asked, &spec.attr);
		err = add_member(counters, spec.attr, pid);
	}
	if (err)
		explain(counters, err, &spec);
	g_array_append_val(counters->specs, spec);
	return err;
}

int counters_open(struct counters *counters, const GArray *specs, pid_t pid,
		  struct perf_event_attr *markers)
{
	const int key = open(PERFMARK_DEVICE, O_RDONLY | O_CLOEXEC);
	struct perf_event_attr anchor = source_dummy_attr();
	int err = 0;

	if (key < 0)
		return fail(-errno, "cannot open " PERFMARK_DEVICE ": %m");
	g_array_append_val(counters->fds, key);

	for (unsigned int i = 0; i < specs->len && !err; i++)
		err = add_counter(counters, *array_at(struct event_spec, specs, i), pid);
	if (err)
		return err;

	/* Last, since some events, such as Intel's topdown, need their own leader. */
	anchor.type = markers->type;
	anchor.config = PERFMARK_EVENT_COUNTERS;
	anchor.config1 = (__u64)key;
	anchor.sample_period = 0;
	err = add_member(counters, anchor, pid);
	if (err)
		return fail(err, "cannot tie the counters to the markers: %s", g_strerror(-err));

	markers->config |= PERFMARK_EVENT_COUNTERS;
	markers->config1 = anchor.config1;
	return 0;
}

void counters_describe(const struct counters *counters, struct header *header)
{
	array_for_each(const struct event_spec, spec, counters->specs) {
		struct event *event = header_add_event(header, &spec->attr, spec->name);

		source_complete_attr(&event->attr);
	}
}
