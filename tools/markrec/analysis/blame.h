/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who a wait was for. A thread that blocks until another wakes it has waited for all that the other
 * did meanwhile, and for whoever the other waited for in turn. Documentation/waits.md has the rules.
 */
#ifndef MARKREC_ANALYSIS_BLAME_H
#define MARKREC_ANALYSIS_BLAME_H

#include "analysis/history.h"
#include "base/clock.h"

/* A chain of wakers is followed through at most this many threads. */
#define BLAME_MAX_DEPTH 256

/* Quotas, steal time and coincidences show only in this much of the history after a wait. */
#define BLAME_LOOKAHEAD_NS (30 * NSEC_PER_MSEC)

enum blame_kind {
	BLAME_WAKER, /* a thread in the chain of wakers */
	BLAME_QUEUE, /* the thread that then took up the span */
	BLAME_COINCIDENCE, /* without wake-ups: a thread whose work stopped as the wait ended */
	BLAME_CPU, /* a thread that had the CPU; or with no thread, all the time that it was runnable */
	BLAME_SOURCE, /* an interrupt ended the wait */
	BLAME_QUOTA,
	BLAME_STEAL,
	BLAME_KIND_COUNT
};

/* As CSV and JSON have it. */
const char *blame_kind_name(enum blame_kind kind);

/* How a thread's span relates to the part of a wait that the thread is blamed for. */
enum span_role {
	SPAN_DURING, /* it was in that span */
	SPAN_PREVIOUS, /* it was idle, and had last been in that one */
	SPAN_WAKING, /* it went on to end the wait in that one, or just after it */
	SPAN_ROLE_COUNT
};

/* A part of a wait. A running thread's samples follow as further parts, which overlap its time. */
struct blame {
	enum blame_kind kind;
	const struct thread_history *thread; /* or NULL */
	enum slice_state state; /* of that thread */
	enum waker_kind source; /* what ended the wait, or that thread's own */
	uint64_t start;
	double ns;
	bool is_sample;
	const struct stack *stack; /* a sample's, or where the thread was blocked; or NULL */
	const struct call_path *spans;
	struct labelled_span roles[SPAN_ROLE_COUNT];
	/* For a coincidence: the stack and the spans that the thread went on with, or NULL. */
	const struct stack *next_stack;
	const struct call_path *next_spans;
};

struct blamer {
	const struct history *history;
	double ns_per_unit; /* of the samples' periods; with 0, no samples are given */
	bool has_wakeups;
	bool tries_coincidence;
	void (*take)(void *context, const struct blame *blame);
	void *context;
};

/* Returns the instance's struct wait, in time order for each thread. */
GArray *instance_waits(const struct history *history, const struct instance *instance);

/* The instance is the one that the wait is in. */
void blame_wait(const struct blamer *blamer, const struct instance *instance,
		const struct wait *wait);

/* Returns the steal time that the instance's CPUs certainly had while it ran. */
uint64_t instance_steal_ns(const struct history *history, const struct instance *instance);

#endif
