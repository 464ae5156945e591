/* SPDX-License-Identifier: GPL-2.0 */
/* The groups of counters that the module reads into each marker. */
#ifndef MARKREC_RECORD_PERF_COUNTER_GROUP_H
#define MARKREC_RECORD_PERF_COUNTER_GROUP_H

#include "events/parse.h"
#include "perfdata/header.h"
#include "record/target.h"

struct counters {
	int key; /* the open device that pairs the groups with the markers, or -1 */
	GArray *specs; /* struct event_spec, as they can be opened */
	GArray *members; /* struct perf_event_attr: a group, which ends with the anchor */
	GArray *fds; /* int */
};

void counters_init(struct counters *counters);
void counters_release(struct counters *counters);

/* Settles what to count, and makes the markers' attr ask for the counts. */
int counters_choose(struct counters *counters, const GArray *specs,
		    struct perf_event_attr *markers);

/* Gives the thread a group, if there are counters. An error has a diagnostic, except -ESRCH. */
int counters_open(struct counters *counters, pid_t tid, enum target_kind kind);

static inline unsigned int counters_descriptors(const struct counters *counters)
{
	return counters->members->len;
}

/* In the file they are events that take no samples, in the order of their values. */
void counters_describe(const struct counters *counters, struct header *header);

#endif
