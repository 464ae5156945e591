/* SPDX-License-Identifier: GPL-2.0 */
/* All that comes through perf_event_open: samples, tasks and, from the module, markers. */
#ifndef MARKREC_RECORD_PERF_EVLIST_H
#define MARKREC_RECORD_PERF_EVLIST_H

#include "record/perf/channel.h"
#include "record/perf/counter_group.h"
#include "record/perf/drain.h"
#include "record/session.h"

/* Without evlist_prepare(), it is a set of no events. */
struct evlist {
	const struct target *target;
	struct drain *drain;
	struct channel channels[CHANNEL_KINDS];
	struct counter_group counters;
	GPtrArray *sample_events; /* struct evsel */
	GPtrArray *evsels; /* struct evsel: those that each watched task or CPU gets, in order */
	struct evsel *sideband;
	struct evsel *markers; /* NULL unless they come through perf */
	unsigned int hung_up; /* how many of the tasks' handles are known to have no task left */
	bool took_wakeup; /* looking for that has used up a ring's wake-up */
};

void evlist_init(struct evlist *evlist, const struct target *target, struct drain *drain);
void evlist_release(struct evlist *evlist);

/* Settles what to open, and maps the rings. The markers' attr is NULL if they go another way. */
int evlist_prepare(struct evlist *evlist, const struct capture_options *options,
		   const struct perf_event_attr *markers);

/* Adds the samplers to the header, then the markers, then the counters. */
void evlist_describe(const struct evlist *evlist, struct perf_event_attr markers,
		     struct header *header);

/* Opens one source on each CPU. An error has a diagnostic, except -ESRCH. */
int evlist_open_evsel(struct evlist *evlist, struct evsel *evsel, struct scope scope);

/* Likewise for all the sources, and the counters. */
int evlist_open(struct evlist *evlist, struct scope scope);

void evlist_add_fds(struct evlist *evlist, struct poll_set *polls);
void evlist_drain(struct evlist *evlist);
bool evlist_has_tasks(struct evlist *evlist);

/* Stops the events, and writes their last records and the losses that no ring has reported. */
int evlist_finish(struct evlist *evlist, struct record_totals *totals);

#endif
