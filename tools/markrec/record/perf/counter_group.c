// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "record/perf/counter_group.h"

#define MAX_ATTEMPTS 16

void counter_group_init(struct counter_group *group)
{
	*group = (struct counter_group){
		.key = -1,
		.specs = event_specs_new(),
		.members = array_of(struct perf_event_attr),
		.fds = array_of(int),
	};
}

static void close_from(struct counter_group *group, unsigned int first)
{
	while (group->fds->len > first) {
		close(*array_at(int, group->fds, group->fds->len - 1));
		g_array_set_size(group->fds, group->fds->len - 1);
	}
}

void counter_group_release(struct counter_group *group)
{
	close_from(group, 0);
	if (group->key >= 0)
		close(group->key);
	g_array_unref(group->fds);
	g_array_unref(group->members);
	g_array_unref(group->specs);
}

/*
 * The group has cpu -1 and is not pinned, so it follows its thread and shares the PMU with others.
 * leader is an index into fds. If it is past the end, this member becomes the leader.
 */
static int open_member(struct counter_group *group, struct perf_event_attr attr, pid_t tid,
		       unsigned int leader)
{
	const bool leads = group->fds->len == leader;
	int fd;

	attr.size = FILE_ATTR_SIZE;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = leads;
	attr.enable_on_exec &= leads;
	fd = perf_open(attr, (struct scope){ .pid = tid }, -1,
		       leads ? -1 : *array_at(int, group->fds, leader));
	if (fd >= 0)
		g_array_append_val(group->fds, fd);
	return MIN(fd, 0);
}

/* Tries the member in a group that watches markrec itself. */
static int try_member(struct counter_group *group, struct perf_event_attr attr)
{
	int err = open_member(group, attr, 0, 0);

	if (perf_open_flip_exclude_guest(err, &attr))
		err = open_member(group, attr, 0, 0);
	if (!err)
		g_array_append_val(group->members, attr);
	return err;
}

static int explain(const struct counter_group *group, int err, const struct event_spec *spec)
{
	if (perf_open_was_unsupported(err)) {
		note("cannot count %s: this machine has no such counter", spec->name);
		suggest("software events, such as task-clock and page-faults");
	} else if (err == -EINVAL && group->specs->len) {
		note("cannot count %s: it does not fit on the PMU beside those before it",
		     spec->name);
		suggest("fewer events in --count");
	} else {
		perf_open_explain(err, spec->name, &spec->attr);
	}
	return err;
}

static int add_counter(struct counter_group *group, struct event_spec spec)
{
	int err;

	spec.name = g_strdup(spec.name);
	spec.format = g_strdup(spec.format);
	spec.attr.sample_period = 0;
	spec.attr.freq = 0;
	err = try_member(group, spec.attr);
	if (perf_open_was_denied(err) && !spec.has_modes) {
		g_autofree char *asked = spec.name;

		spec.name = event_spec_exclude_kernel(asked, &spec.attr);
		err = try_member(group, spec.attr);
	}
	if (err)
		explain(group, err, &spec);
	g_array_append_val(group->specs, spec);
	return err;
}

int counter_group_choose(struct counter_group *group, const GArray *specs,
			 struct perf_event_attr *markers)
{
	struct perf_event_attr anchor = perf_dummy_attr();
	int err = 0;

	group->key = open(PERFMARK_DEVICE, O_RDONLY | O_CLOEXEC);
	if (group->key < 0)
		return fail(-errno, "cannot open " PERFMARK_DEVICE ": %m");

	for (unsigned int i = 0; i < specs->len && !err; i++)
		err = add_counter(group, *array_at(struct event_spec, specs, i));
	if (err)
		return err;

	/* The anchor is last, since events such as Intel's topdown need their own leader. */
	anchor.type = markers->type;
	anchor.config = PERFMARK_EVENT_COUNTERS;
	anchor.config1 = (__u64)group->key;
	anchor.sample_period = 0;
	err = try_member(group, anchor);
	close_from(group, 0);
	if (err)
		return fail(err, "cannot tie the counters to the markers: %s", g_strerror(-err));

	markers->config1 = anchor.config1;
	return 0;
}

static int open_group(struct counter_group *group, pid_t tid, enum target_kind kind)
{
	const unsigned int leader = group->fds->len;

	array_for_each(const struct perf_event_attr, member, group->members) {
		struct perf_event_attr attr = *member;
		int err;

		attr.inherit = kind != TARGET_THREADS;
		attr.enable_on_exec = kind == TARGET_COMMAND;
		err = open_member(group, attr, tid, leader);
		if (err) {
			close_from(group, leader);
			return err;
		}
	}
	if (kind != TARGET_COMMAND)
		ioctl(*array_at(int, group->fds, leader), PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

int counter_group_open(struct counter_group *group, pid_t tid, enum target_kind kind)
{
	int err = group->members->len ? -EINVAL : 0;

	/* perf may hand half a group to a thread's new child, and then refuses the other half. */
	for (int attempt = 0; attempt < MAX_ATTEMPTS && err == -EINVAL; attempt++)
		err = open_group(group, tid, kind);
	if (!err || err == -ESRCH)
		return err;
	return perf_open_explain(err, "the counters",
				 array_at(struct perf_event_attr, group->members, 0));
}

struct evsel_counts counter_group_times(const struct counter_group *group)
{
	struct evsel_counts sum = {}, leader;

	for (unsigned int i = 0; i < group->fds->len; i += group->members->len) {
		evsel_read(*array_at(int, group->fds, i), &leader);
		sum.enabled_ns += leader.enabled_ns;
		sum.running_ns += leader.running_ns;
	}
	return sum;
}

void counter_group_describe(const struct counter_group *group, struct header *header)
{
	array_for_each(const struct event_spec, spec, group->specs) {
		struct event *event = header_add_event(header, &spec->attr, spec->name);

		event->format = header_intern_format(header, spec->format);
		mmap_complete_attr(&event->attr);
	}
}
