/* SPDX-License-Identifier: GPL-2.0 */
/* The groups of counters that the module reads into each marker. */
#ifndef MARKREC_RECORD_PERF_COUNTER_GROUP_H
#define MARKREC_RECORD_PERF_COUNTER_GROUP_H

#include "events/parse.h"
#include "perfdata/header.h"
#include "record/perf/evsel.h"

struct counter_group {
	int key; /* the open device that pairs the groups with the markers, or -1 */
	GArray *specs; /* struct event_spec, as they can be opened */
	GArray *members; /* struct perf_event_attr: the last is the perfmark member, or anchor */
	GArray *fds; /* int */
};

void counter_group_init(struct counter_group *group);
void counter_group_release(struct counter_group *group);

/* Chooses what to count, and pairs the markers' attr with the groups. */
int counter_group_choose(struct counter_group *group, const GArray *specs,
			 struct perf_event_attr *markers);

/* Gives the thread a group, if there are counters. An error has a diagnostic, except -ESRCH. */
int counter_group_open(struct counter_group *group, pid_t tid, enum target_kind kind);

/* The times that the groups have been enabled and running, over all threads. */
struct evsel_counts counter_group_times(const struct counter_group *group);

/* Adds the counters to the header as events that take no samples, in the order of their values. */
void counter_group_describe(const struct counter_group *group, struct header *header);

#endif
