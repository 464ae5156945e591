/* SPDX-License-Identifier: GPL-2.0 */
/* Charges an async span with the time and counters of its workers: the threads whose context it is. */
#ifndef MARKREC_ANALYSIS_ASYNC_H
#define MARKREC_ANALYSIS_ASYNC_H

#include "analysis/observer.h"
#include "analysis/thread_state.h"

/* It outlives its span until the counters of all its workers are known. */
struct async {
	struct instance *instance;
	struct async *outer; /* the span with this id that it began inside */
	unsigned int workers; /* with those of the spans inside it */
	unsigned int
		pending; /* undelivered spans directly inside it, and deferred counter deltas */
	uint64_t unattended_since;
	bool was_attended;
	bool has_ended;
};

/* One thread's part. */
struct worker {
	struct async *context;
	struct thread_usage since;
	struct async
		*deferred; /* an earlier context, which awaits the counters of the next marker */
	struct thread_usage deferred_since;
};

struct async *async_begin(struct instance *instance, struct async *outer, uint64_t now);

/* Its workers have left. It delivers the instance, at once or when nothing is pending. */
void async_end(struct async *async, struct pass *pass, uint64_t now);

/* The usage is the thread's, up to now. The new context may be NULL. */
void worker_switch(struct worker *worker, struct async *context, const struct thread_usage *usage,
		   uint64_t now);

/* Counters are known only at a marker. Those until the next go to the context that is ending. */
void worker_defer_counts(struct worker *worker);
void worker_settle_counts(struct worker *worker, const struct thread_usage *usage,
			  struct pass *pass);

#endif
