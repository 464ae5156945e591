/* SPDX-License-Identifier: GPL-2.0 */
/* All that comes through perf_event_open: samples, tasks and, from the module, markers. */
#ifndef MARKREC_RECORD_PERF_EVLIST_H
#define MARKREC_RECORD_PERF_EVLIST_H

#include "record/perf/channel.h"
#include "record/perf/counter_group.h"
#include "record/perf/drain.h"
#include "record/session.h"

/* Without perf_events_prepare(), it is a set of no events. */
struct perf_events {
	const struct target *target;
	struct intake *intake;
	struct channel channels[CHANNEL_KINDS];
	struct counters counters;
	GPtrArray *samplers; /* struct source */
	GPtrArray *sources; /* struct source: those that each watched task or CPU gets, in order */
	struct source *tasks;
	struct source *markers; /* NULL unless they come through perf */
	unsigned int hung_up; /* how many of the tasks' handles are known to have no task left */
	bool took_wakeup; /* looking for that has used up a ring's wake-up */
};

void perf_events_init(struct perf_events *events, const struct target *target,
		      struct intake *intake);
void perf_events_release(struct perf_events *events);

/* Settles what to open, and maps the rings. The markers' attr is NULL if they go another way. */
int perf_events_prepare(struct perf_events *events, const struct capture_options *options,
			const struct perf_event_attr *markers);

/* Adds the samplers to the header, then the markers, then the counters. */
void perf_events_describe(const struct perf_events *events, struct perf_event_attr markers,
			  struct header *header);

/* Opens one source on each CPU. An error has a diagnostic, except -ESRCH. */
int perf_events_open_source(struct perf_events *events, struct source *source, struct scope scope);

/* Likewise for all the sources, and the counters. */
int perf_events_open(struct perf_events *events, struct scope scope);

void perf_events_add_waits(struct perf_events *events, struct waits *waits);
void perf_events_drain(struct perf_events *events);
bool perf_events_have_tasks(struct perf_events *events);

/* Stops the events, and writes their last records and the losses that no ring has reported. */
int perf_events_finish(struct perf_events *events, struct capture_totals *totals);

#endif
