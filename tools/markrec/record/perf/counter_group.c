// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "record/perf/counter_group.h"
#include "record/perf/evsel.h"

#define MAX_ATTEMPTS 16

void counters_init(struct counters *counters)
{
	*counters = (struct counters){
		.key = -1,
		.specs = event_specs_new(),
		.members = array_of(struct perf_event_attr),
		.fds = array_of(int),
	};
}

static void close_from(struct counters *counters, unsigned int first)
{
	while (counters->fds->len > first) {
		close(*array_at(int, counters->fds, counters->fds->len - 1));
		g_array_set_size(counters->fds, counters->fds->len - 1);
	}
}

void counters_release(struct counters *counters)
{
	close_from(counters, 0);
	if (counters->key >= 0)
		close(counters->key);
	g_array_unref(counters->fds);
	g_array_unref(counters->members);
	g_array_unref(counters->specs);
}

/*
 * On no one CPU and not pinned: the group follows each thread, and shares the PMU with others.
 * The leader is at that index among the descriptors, or this is it.
 */
static int open_member(struct counters *counters, struct perf_event_attr attr, pid_t tid,
		       unsigned int leader)
{
	const bool leads = counters->fds->len == leader;
	int fd;

	attr.size = FILE_ATTR_SIZE;
	attr.disabled = leads;
	attr.enable_on_exec &= leads;
	fd = perf_open(attr, (struct scope){ .pid = tid }, -1,
		       leads ? -1 : *array_at(int, counters->fds, leader));
	if (fd >= 0)
		g_array_append_val(counters->fds, fd);
	return MIN(fd, 0);
}

/* In a group of markrec's own. */
static int try_member(struct counters *counters, struct perf_event_attr attr)
{
	const int err = open_member(counters, attr, 0, 0);

	if (!err)
		g_array_append_val(counters->members, attr);
	return err;
}

static int explain(const struct counters *counters, int err, const struct event_spec *spec)
{
	if (perf_open_was_unsupported(err)) {
		note("cannot count %s: this machine has no such counter", spec->name);
		suggest("software events, such as task-clock and page-faults");
	} else if (err == -EINVAL && counters->specs->len) {
		note("cannot count %s: it does not fit on the PMU beside those before it",
		     spec->name);
		suggest("fewer events in --count");
	} else {
		perf_open_explain(err, spec->name, &spec->attr);
	}
	return err;
}

static int add_counter(struct counters *counters, struct event_spec spec)
{
	int err;

	spec.name = g_strdup(spec.name);
	spec.format = g_strdup(spec.format);
	spec.attr.sample_period = 0;
	spec.attr.freq = 0;
	err = try_member(counters, spec.attr);
	if (perf_open_was_denied(err) && !spec.has_modes) {
		g_autofree char *asked = spec.name;

		spec.name = event_spec_exclude_kernel(asked, &spec.attr);
		err = try_member(counters, spec.attr);
	}
	if (err)
		explain(counters, err, &spec);
	g_array_append_val(counters->specs, spec);
	return err;
}

int counters_choose(struct counters *counters, const GArray *specs, struct perf_event_attr *markers)
{
	struct perf_event_attr anchor = perf_dummy_attr();
	int err = 0;

	counters->key = open(PERFMARK_DEVICE, O_RDONLY | O_CLOEXEC);
	if (counters->key < 0)
		return fail(-errno, "cannot open " PERFMARK_DEVICE ": %m");

	for (unsigned int i = 0; i < specs->len && !err; i++)
		err = add_counter(counters, *array_at(struct event_spec, specs, i));
	if (err)
		return err;

	/* Last, since some events, such as Intel's topdown, need their own leader. */
	anchor.type = markers->type;
	anchor.config = PERFMARK_EVENT_COUNTERS;
	anchor.config1 = (__u64)counters->key;
	anchor.sample_period = 0;
	err = try_member(counters, anchor);
	close_from(counters, 0);
	if (err)
		return fail(err, "cannot tie the counters to the markers: %s", g_strerror(-err));

	markers->config |= PERFMARK_EVENT_COUNTERS;
	markers->config1 = anchor.config1;
	return 0;
}

static int open_group(struct counters *counters, pid_t tid, enum target_kind kind)
{
	const unsigned int leader = counters->fds->len;

	array_for_each(const struct perf_event_attr, member, counters->members) {
		struct perf_event_attr attr = *member;
		int err;

		attr.inherit = kind != TARGET_THREADS;
		attr.enable_on_exec = kind == TARGET_COMMAND;
		err = open_member(counters, attr, tid, leader);
		if (err) {
			close_from(counters, leader);
			return err;
		}
	}
	if (kind != TARGET_COMMAND)
		ioctl(*array_at(int, counters->fds, leader), PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

int counters_open(struct counters *counters, pid_t tid, enum target_kind kind)
{
	int err = counters->members->len ? -EINVAL : 0;

	/* perf may hand half a group to a thread's new child, and then refuses the other half. */
	for (int attempt = 0; attempt < MAX_ATTEMPTS && err == -EINVAL; attempt++)
		err = open_group(counters, tid, kind);
	if (!err || err == -ESRCH)
		return err;
	return perf_open_explain(err, "the counters",
				 array_at(struct perf_event_attr, counters->members, 0));
}

void counters_describe(const struct counters *counters, struct header *header)
{
	array_for_each(const struct event_spec, spec, counters->specs) {
		struct event *event = header_add_event(header, &spec->attr, spec->name);

		event->format = header_intern_format(header, spec->format);
		source_complete_attr(&event->attr);
	}
}
