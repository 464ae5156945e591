/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One reading of a study, which turns records into instances. tracker.c routes the records,
 * spans.c nests a thread's spans and phases, async.c follows those that cross threads, and
 * labels.c gives them their labels and groups.
 */
#ifndef MARKREC_ANALYSIS_TRACKER_H
#define MARKREC_ANALYSIS_TRACKER_H

#include "analysis/meter.h"
#include "analysis/study.h"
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
	struct meter meter;
	struct sequence sequence;
	uint64_t last_marker;
	GArray *frames; /* its open spans, outermost first; it never shrinks */
	unsigned int depth;

	uint64_t context_id;
	struct async *context; /* NULL if that id is not open */
	struct meter context_since;
	uint64_t context_missing;
	struct async *creditor; /* an earlier context, which awaits the counts of its next marker */
	struct meter debt_since;

	uint64_t left_cpu;
	const struct stack *wait_stack;
};

struct tracker {
	struct study *study;
	const struct observer *observer;
	int error;
	bool has_spans;
	GHashTable *threads; /* by tid */
	GHashTable *processes; /* by pid */
	struct thread *last;

	uint64_t now;
	uint64_t ordinal; /* of the latest marker */
	uint64_t losses; /* records of lost markers so far */
	uint64_t blind_until;
	unsigned int next_blind;
	unsigned int next_late_group;
	unsigned int repairs_left;
};

void tracker_init(struct tracker *tracker, struct study *study, const struct observer *observer);
void tracker_update(struct tracker *tracker, const struct record *record);

/* Ends what is still open, and releases the tracker. Returns its first error. */
int tracker_finish(struct tracker *tracker);

/* The marker begins it, or with NULL its begin is missing. A told one has its start already. */
struct instance *tracker_begin(struct tracker *tracker, const struct thread *thread,
			       const struct marker *marker, struct instance *instance);

/* Hands it to the observer, and drops the caller's reference. */
void tracker_deliver(struct tracker *tracker, struct instance *instance);

/* Adds a span that has ended to the figures of one around it, unless that is NULL or over. */
void tracker_credit_child(const struct tracker *tracker, struct instance *around,
			  const struct instance *child, bool is_direct);

static inline bool tracker_needs(const struct tracker *tracker, unsigned int any)
{
	return tracker->observer->needs & any;
}

/* A thread's spans pass their charges outwards as they end, but never to an async one. */
static inline void place_charge(struct place place, struct charge charge)
{
	if (place.span)
		charges_add(&place.span->charges, charge);
	if (place.async)
		charges_add(&place.async->charges, charge);
}

void labels_take(struct tracker *tracker, struct place place, const struct marker *marker);

/* For an instance that has just begun, under --group-by. */
void labels_choose_group(struct tracker *tracker, struct instance *instance);

void spans_init(struct thread *thread);
struct instance *spans_innermost(const struct thread *thread);
void spans_repair(struct tracker *tracker, struct thread *thread, bool after_gap);
void spans_begin(struct tracker *tracker, struct thread *thread, const struct marker *marker);
void spans_end(struct tracker *tracker, struct thread *thread, const struct marker *marker);
void spans_tell(struct tracker *tracker, struct thread *thread, const struct record *record);
void spans_next_phase(struct tracker *tracker, struct thread *thread, const struct marker *marker);
void spans_note_fork(const struct thread *thread);
void spans_release(struct tracker *tracker, struct thread *thread);

/* The open async span that the thread works for, or NULL. */
struct instance *async_context(const struct thread *thread);
void async_begin(struct tracker *tracker, struct thread *thread, const struct marker *marker);
void async_end(struct tracker *tracker, struct thread *thread, const struct marker *marker);
void async_set_context(struct tracker *tracker, struct thread *thread, uint64_t id);

/* At each of the thread's markers, before anything else. */
void async_settle(struct tracker *tracker, struct thread *thread);
void async_release(struct tracker *tracker, struct process *process);

#endif
