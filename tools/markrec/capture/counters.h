/* SPDX-License-Identifier: GPL-2.0 */
/* The group of counters that the module reads into each marker. */
#ifndef MARKREC_CAPTURE_COUNTERS_H
#define MARKREC_CAPTURE_COUNTERS_H

#include <sys/types.h>

#include "capture/event_spec.h"
#include "perfdata/header.h"

struct counters {
	GArray *fds; /* int */
	GArray *specs; /* struct event_spec, as they were opened */
};

void counters_init(struct counters *counters);
void counters_release(struct counters *counters);

/* Counts from the process's next exec on, and makes the markers' attr ask for the counts. */
int counters_open(struct counters *counters, const GArray *specs, pid_t pid,
		  struct perf_event_attr *markers);

/* In the file they are events that take no samples, in the order of their values. */
void counters_describe(const struct counters *counters, struct header *header);

#endif
