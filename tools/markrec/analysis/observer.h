/* SPDX-License-Identifier: GPL-2.0 */
/* What a pass over a recording gives to the analyses that watch it. */
#ifndef MARKREC_ANALYSIS_OBSERVER_H
#define MARKREC_ANALYSIS_OBSERVER_H

#include "analysis/family_usage.h"
#include "analysis/history.h"

/* A pass does the work that any of its observers needs. */
enum observer_need {
	NEED_FUNCTIONS = 1 << 0, /* a cost for each sample, with its function */
	NEED_STACKS = 1 << 1, /* the same, with its whole stack */
	NEED_WAITS = 1 << 2, /* a cost for each time that a thread blocks */
	NEED_LABELS = 1 << 3,
	NEED_CONTENTS = 1 << 4, /* costs for the spans, labels and plain markers inside */
	NEED_UNFILTERED = 1 << 5, /* this observer also gets what fails the filter */
	NEED_THREADS = 1 << 6, /* calls of the thread hook */
	NEED_UNPREEMPTED = 1 << 10, /* a child span's cost leaves out its preempted time */
};

/* What a thread is working on. Any may be NULL. */
struct span_context {
	struct instance *span;
	struct instance *async;
	struct family *family; /* the data of each is a struct family_usage */
};

/* A thread after one of its records or its wake-up, whether or not anything has changed. */
struct thread_event {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu; /* the record's */
	uint64_t time;
	uint64_t lost_until; /* as in struct pass */
	enum slice_state state; /* SLICE_UNKNOWN at its exit */
	const struct stack *stack; /* where it left the CPU, or NULL */
	struct waker waker; /* only at the wake-up itself */
	uint32_t waker_pid;
	struct span_context where;
};

/* Any hook may be NULL. */
struct observer {
	void *context;
	unsigned int needs;
	/* An instance comes as it ends, so children come before their parent. */
	int (*instance)(void *context, struct instance *instance);
	void (*marker)(void *context, const struct record *marker, struct span_context where);
	void (*sample)(void *context, const struct record *sample, const struct stack *stack,
		       struct span_context where);
	void (*fork)(void *context,
		     const struct record *fork); /* of any task, despite the filter */
	void (*thread)(void *context, const struct thread_event *event); /* likewise */
	/* Forgets all that it was given. With this hook, the first pass can double as the prescan. */
	void (*restart)(void *context);
	unsigned int *slot; /* if not NULL, it receives this observer's index in instance->slots */
	uint64_t history_ns; /* how far back it looks in trace->history, or 0 */
	const uint64_t *pin; /* if not NULL, the history also keeps all from this time on */
};

struct pass {
	const struct observer *observers;
	const struct observer *end;
	unsigned int needs;
	uint64_t history_ns;
	int error; /* the first, which ends the pass */
	uint64_t lost_until; /* samples and switches before this time may be missing */
};

/* Hands a finished instance to the observers, and drops the caller's reference. */
void pass_deliver(struct pass *pass, struct instance *instance);

/* Counts a finished span in one that encloses it, unless that is NULL or finished too. */
void pass_add_child(const struct pass *pass, struct instance *around, const struct instance *child,
		    bool is_direct);

/* The instance that a label, a gauge or a wait belongs to, or NULL. */
static inline struct instance *span_context_innermost(struct span_context where)
{
	return where.span ? where.span : where.async;
}

/* The innermost enclosing span with that name, or NULL. */
static inline struct instance *span_context_within(struct span_context where,
						   const struct name *name)
{
	struct instance *found =
		instance_within(where.span, name) ?: instance_within(where.async, name);

	families_for_each(family, where.family)
		if (!found && family_instance(family)->name == name)
			found = family_instance(family);
	return found;
}

/* A thread's spans pass their costs outwards as they end, but never to an async span. */
static inline void span_context_add_cost(struct span_context where, struct cost cost)
{
	if (where.span)
		costs_add(&where.span->costs, cost);
	if (where.async)
		costs_add(&where.async->costs, cost);
}

#endif
