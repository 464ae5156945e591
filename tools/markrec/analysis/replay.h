/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One reading of a study, which turns records into instances. tracker.c routes the records,
 * spans.c nests a thread's spans and phases, async.c follows those that cross threads, and
 * labels.c gives them their labels and groups.
 */
#ifndef MARKREC_ANALYSIS_REPLAY_H
#define MARKREC_ANALYSIS_REPLAY_H

#include "analysis/thread_state.h"
#include "analysis/trace.h"
#include "spans/sequence.h"

#define MAX_DEPTH 10000

struct async;

struct process {
	uint32_t parent;
	GHashTable *asyncs; /* id -> the innermost struct async; NULL until the first */
	struct instance *phase; /* the latest, which its threads and children without one share */
};

struct thread {
	uint32_t pid;
	uint32_t tid;
	struct process *process;
	struct thread_usage usage;
	struct sequence sequence;
	uint64_t last_marker;
	GArray *frames; /* its open spans, outermost first; it never shrinks */
	unsigned int depth;

	uint64_t context_id;
	struct async *context; /* NULL if that id is not open */
	struct thread_usage context_since;
	uint64_t context_missing;
	struct async *creditor; /* an earlier context, which awaits the counts of its next marker */
	struct thread_usage debt_since;

	uint64_t left_cpu;
	const struct stack *wait_stack;
};

struct replay {
	struct trace *trace;
	const struct observer *observer;
	int error;
	bool has_spans;
	GHashTable *threads; /* by tid */
	GHashTable *processes; /* by pid */
	struct thread *last;

	uint64_t now;
	uint64_t ordinal; /* of the latest marker */
	uint64_t losses; /* records of lost markers so far */
	uint64_t lost_until;
	unsigned int next_lost_window;
	unsigned int next_late_group;
	unsigned int fixups_left;
};

void replay_init(struct replay *replay, struct trace *trace, const struct observer *observer);
void replay_update(struct replay *replay, const struct record *record);

/* Ends what is still open, and releases the tracker. Returns its first error. */
int replay_finish(struct replay *replay);

/* The marker begins it, or with NULL its begin is missing. A told one has its start already. */
struct instance *replay_begin(struct replay *replay, const struct thread *thread,
			      const struct marker *marker, struct instance *instance);

/* Hands it to the observer, and drops the caller's reference. */
void replay_deliver(struct replay *replay, struct instance *instance);

/* Adds a span that has ended to the figures of one around it, unless that is NULL or over. */
void replay_credit_child(const struct replay *replay, struct instance *around,
			 const struct instance *child, bool is_direct);

static inline bool replay_needs(const struct replay *replay, unsigned int any)
{
	return replay->observer->needs & any;
}

/* A thread's spans pass their charges outwards as they end, but never to an async one. */
static inline void span_context_add_cost(struct span_context where, struct cost cost)
{
	if (where.span)
		costs_add(&where.span->costs, cost);
	if (where.async)
		costs_add(&where.async->costs, cost);
}

void labels_take(struct replay *replay, struct span_context where, const struct marker *marker);

/* For an instance that has just begun, under --group-by. */
void labels_choose_group(struct replay *replay, struct instance *instance);

void spans_init(struct thread *thread);
struct instance *spans_innermost(const struct thread *thread);
void spans_fixup(struct replay *replay, struct thread *thread, bool after_gap);
void spans_begin(struct replay *replay, struct thread *thread, const struct marker *marker);
void spans_end(struct replay *replay, struct thread *thread, const struct marker *marker);
void spans_complete(struct replay *replay, struct thread *thread, const struct record *record);
void spans_next_phase(struct replay *replay, struct thread *thread, const struct marker *marker);
void spans_note_fork(const struct thread *thread);
void spans_release(struct replay *replay, struct thread *thread);

/* The open async span that the thread works for, or NULL. */
struct instance *async_context(const struct thread *thread);
void async_begin(struct replay *replay, struct thread *thread, const struct marker *marker);
void async_end(struct replay *replay, struct thread *thread, const struct marker *marker);
void async_set_context(struct replay *replay, struct thread *thread, uint64_t id);

/* At each of the thread's markers, before anything else. */
void async_settle(struct replay *replay, struct thread *thread);
void async_release(struct replay *replay, struct process *process);

#endif
