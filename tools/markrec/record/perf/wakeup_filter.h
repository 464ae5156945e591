/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the wake-ups of watched threads, since the file has no other thread's waits. A thread is
 * known to be watched from its first context switch on.
 */
#ifndef MARKREC_RECORD_PERF_WAKEUP_FILTER_H
#define MARKREC_RECORD_PERF_WAKEUP_FILTER_H

#include "perfdata/writer.h"

struct wakeup_filter;

/* The event's samples have SAMPLE_TYPE_BASE, a call chain and raw data, and nothing else. */
struct wakeup_filter *wakeup_filter_new(const struct event *event);
void wakeup_filter_free(struct wakeup_filter *filter);

void wakeup_filter_see_switch(struct wakeup_filter *filter, uint32_t tid);
void wakeup_filter_see_exit(struct wakeup_filter *filter, uint32_t tid);

/* Returns true if the sample is to be written now. If not, the filter holds a copy. */
bool wakeup_filter_take(struct wakeup_filter *filter, const struct sample_head *sample);

/*
 * Call after each pass over all the rings, with the time at which the pass began. Calls keep() with
 * the held samples that are for the file, and first writes the name of a waker that is not watched.
 */
void wakeup_filter_end_pass(struct wakeup_filter *filter, uint64_t began, struct writer *writer,
			    void (*keep)(void *context, const struct sample_head *sample),
			    void *context);

#endif
