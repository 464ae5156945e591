/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the threads' events into intervals, in each of which a thread had one state and one owner. */
#ifndef MARKREC_ANALYSIS_THREAD_INTERVALS_H
#define MARKREC_ANALYSIS_THREAD_INTERVALS_H

#include "analysis/trace.h"

/* It lies within the filter. It is empty only if it is of a thread that ran as soon as it was woken. */
struct thread_interval {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu; /* where it ran, or CPU_UNKNOWN */
	enum slice_state state; /* running, blocked, woken or preempted */
	uint64_t start;
	uint64_t end;
	const struct stack *stack; /* where it left the CPU, or NULL */
	struct instance *owner; /* or NULL */
	struct waker waker; /* of the wake-up that ends a blocked interval, or begins a woken one */
	uint32_t waker_pid;
};

/*
 * There are no intervals where records were lost. A tail-sampled recording has a thread's switches
 * only at times, so there an interval has an owner only inside a span that was kept.
 */
struct thread_intervals {
	const struct trace *trace;
	/* Picks the owner. If it is NULL, only spans that tail sampling kept are owners. */
	struct instance *(*choose)(void *context, struct span_context where);
	void (*take)(void *context, const struct thread_interval *interval);
	void *context;

	GHashTable *threads;
	GPtrArray *kept_spans; /* struct name */
};

/* The caller has set the fields above the threads. Returns an observer for the next pass. */
struct observer thread_intervals_start(struct thread_intervals *intervals);

/* After the pass, ends the intervals that last until the recording's end. */
void thread_intervals_finish(struct thread_intervals *intervals);

/* As the exports have it. */
const char *thread_interval_state_name(enum slice_state state);

#endif
