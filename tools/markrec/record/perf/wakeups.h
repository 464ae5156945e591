/* SPDX-License-Identifier: GPL-2.0 */
/* --wakeups: the event sched:sched_waking, whose samples say what ended each wait. */
#ifndef MARKREC_RECORD_PERF_WAKEUPS_H
#define MARKREC_RECORD_PERF_WAKEUPS_H

#include "record/perf/evsel.h"

struct wakeups {
	struct evsel *evsel; /* NULL if they are off, or if the user's own event records them */
	bool sees_all;
	/* The event that was opened as a trial. Closing a tracepoint's last takes tens of ms. */
	int trial_fd;
};

/*
 * Fails only for wake-ups that were asked for. It may change or remove a sampling event that is the
 * same tracepoint. wakeups_release() must follow.
 */
int wakeups_choose(struct wakeups *wakeups, GPtrArray *sample_events,
		   const struct record_options *options, const struct target *target);
void wakeups_release(struct wakeups *wakeups);

#endif
