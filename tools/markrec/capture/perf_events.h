/* SPDX-License-Identifier: GPL-2.0 */
/* All that comes through perf_event_open: samples, tasks and, from the module, markers. */
#ifndef MARKREC_CAPTURE_PERF_EVENTS_H
#define MARKREC_CAPTURE_PERF_EVENTS_H

#include "capture/capture.h"
#include "capture/channel.h"

/* Without perf_events_open(), it is a set of no events. */
struct perf_events {
	struct target target;
	struct channel channels[CHANNEL_KINDS];
	GArray *polled; /* struct pollfd: the caller's, then the rings' */
};

void perf_events_init(struct perf_events *events);
void perf_events_release(struct perf_events *events);

/* The markers' attr is NULL if they do not come through perf. */
int perf_events_open(struct perf_events *events, pid_t pid, const struct capture_options *options,
		     const struct perf_event_attr *markers);

/* Adds the samplers to the header, and then the markers, which it returns. */
struct event *perf_events_describe(const struct perf_events *events, struct perf_event_attr markers,
				   struct header *header);

void perf_events_wait(struct perf_events *events, int wake_fd, int timeout_ms);
void perf_events_drain(struct perf_events *events, const struct channel_output *output);
bool perf_events_have_tasks(struct perf_events *events);
int perf_events_finish(struct perf_events *events, const struct channel_output *output,
		       struct capture_totals *totals);

#endif
