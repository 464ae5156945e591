/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: the options' events and target, and the events that sources of markers add.
 * Out: all that comes through perf_event_open(). Samples, side-band records and losses go to the
 * writer, and the samples of a source's events go to that source.
 * Called by: record/session.c, record/gates/, the sources of markers, and doctor/ for mmap.h.
 */
#ifndef MARKREC_RECORD_PERF_EVLIST_H
#define MARKREC_RECORD_PERF_EVLIST_H

#include "record/perf/counter_group.h"
#include "record/perf/drain.h"
#include "record/perf/wakeups.h"

/* Without evlist_prepare(), the list stays empty and every other call still works. */
struct evlist {
	const struct target *target;
	struct drain drain;
	struct mmaps mmaps;
	struct counter_group counters;
	struct wakeups wakeups;
	GPtrArray *sample_events; /* struct evsel */
	GPtrArray *marker_events; /* struct evsel */
	GPtrArray *evsels; /* all that each watched task or CPU gets, in the order of opening */
	struct evsel *sideband;
	struct marker_source *loss_watcher; /* the source that has see_loss, or NULL */
	unsigned int hung_up; /* how many of the side-band fds are known to have no task left */
	bool took_wakeup; /* polling those fds has consumed a ring's wake-up */
};

void evlist_init(struct evlist *evlist, const struct target *target, struct header *header);
void evlist_release(struct evlist *evlist);

/* Before evlist_prepare(), adds an event whose samples go to a source of markers. */
struct evsel *evlist_add_markers(struct evlist *evlist, const char *name,
				 struct perf_event_attr attr, struct marker_source *source);

/* Chooses the other events, and maps the rings. */
int evlist_prepare(struct evlist *evlist, const struct record_options *options);

/* Adds the sampling events to the header, then the markers, the counters and the wake-ups. */
void evlist_describe(struct evlist *evlist, struct perf_event_attr markers, struct header *header);

/* Opens one evsel on each CPU. An error has a diagnostic, except -ESRCH. */
int evlist_open_evsel(struct evlist *evlist, struct evsel *evsel, struct scope scope);

/* Likewise for all the evsels, and the counters. */
int evlist_open(struct evlist *evlist, struct scope scope);

void evlist_add_fds(struct evlist *evlist, struct poll_set *polls);
void evlist_drain(struct evlist *evlist);
bool evlist_has_tasks(struct evlist *evlist);

/* Stops the events, and writes their last records and the losses that no ring has reported. */
int evlist_finish(struct evlist *evlist, struct record_totals *totals);

#endif
