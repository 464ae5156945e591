/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one definition of how markers pair up into spans: begin, end, nesting, id and context.
 *
 * In: a recording's decoded records, in time order.
 * Out: a callback as each span opens and closes, and as a thread changes its context.
 * Called by: the prescan and the replay in analysis/, and the tail sampler in record/keep/.
 *
 * An end closes its thread's innermost open span of that name, and abandons the spans inside it.
 * Async spans nest in the same way, but under an id of their process instead of on a thread.
 *
 * A span that begins under a context belongs to it. A thread that leaves the context suspends such
 * spans, as a fiber, and a thread that enters the context resumes them on top of its own spans.
 */
#ifndef MARKREC_SPANS_MATCHER_H
#define MARKREC_SPANS_MATCHER_H

#include "base/intern_set.h"
#include "perfdata/decode.h"
#include "spans/family.h"
#include "spans/fibers.h"
#include "spans/sequence.h"

/* Reports refuse spans that nest deeper, and the tail sampler forgets them. */
#define MAX_DEPTH 10000

/* A change of context visits each span that it moves. Beyond this, the outermost are abandoned. */
#define MAX_FIBER_DEPTH 1024

/* Beyond this many suspended spans, the oldest have probably lost their ends. */
#define MAX_SUSPENDED (1U << 18)

enum span_kind {
	SPAN_SYNC, /* a begin and an end on one thread, or in one context */
	SPAN_PHASE, /* from a plain marker to its thread's next */
	SPAN_ASYNC,
	SPAN_COMPLETE, /* from one marker that gives both times, so nothing else is known */
};

/* A span with any status but the first is incomplete: it has no duration, and is in no statistic. */
enum span_status {
	SPAN_OK,
	SPAN_DOUBLED, /* it never ended, and its name was begun again */
	SPAN_UNENDED, /* a span around it ended first, or the thread left it past its probes */
	SPAN_OPEN, /* its thread, or the recording, ended first */
	SPAN_STRAY, /* an end with no begin */
	SPAN_DAMAGED, /* some of its thread's markers are missing */
	SPAN_EARLY, /* it began before the recording */
	SPAN_INHERITED, /* a child process ended its copy of its parent's span */
	SPAN_STATUS_COUNT
};

/* The start of the client's own struct, which lives from the open callback to the close callback. */
struct span {
	enum span_kind kind;
	enum span_status status;
	const struct name *name;
	uint64_t value; /* an async span's is its id */
	uint64_t ordinal; /* of its begin among all markers, from 1; or 0 if the begin is missing */
	uint64_t serial; /* see MARKER_FLAG_PAIRED; or 0 */
	uint64_t start;
	uint64_t end; /* 0 while it is open */
	struct span *outer; /* the next open span on its thread, or with its id */
	struct span_thread *thread; /* that has it open; NULL if it is suspended, or async */
	uint64_t context_id; /* that it belongs to; 0 if it stays on its thread */
	struct travel *travel; /* NULL unless it has ever been suspended */
	bool has_end_marker;
	bool is_partial; /* see MARKER_FLAG_PARTIAL */
	bool repeats_name; /* of a span around it. This is known only with a fixup callback */
	bool saw_loss; /* some thread lost markers during this async span */
	bool has_family; /* which is its thread's, in the open and close callbacks */

	/* The matcher's own. */
	bool never_ends;
	bool is_replaceable;
	uint64_t ends_at; /* see struct fixup */
	uint64_t missing; /* at the begin: its thread's missing markers, or if async all losses */
	uint64_t context_ordinal; /* of its thread's context at the begin, or 0 */
	union {
		struct name_use *use;
		struct span_thread *workers; /* the threads whose context it is */
	};
};

/* Likewise the start of the client's struct, the rest of which is zeroed. */
struct span_thread {
	uint32_t pid;
	uint32_t tid;
	struct sequence sequence;
	uint64_t last_marker; /* a time */
	struct span *top; /* the innermost open span, or NULL */
	unsigned int depth;
	bool has_exited;
	uint64_t context_id;
	struct span *context; /* the async span that it works for; NULL if that id was not open */
	uint64_t context_missing; /* sequence.missing as the context was set */
	uint64_t gap; /* the ordinal of the marker after a gap that may hide begins, or 0 */
	struct family *family; /* the innermost that it is a member of, or NULL */

	/* The matcher's own. */
	enum span_status gap_status;
	bool was_forked;
	bool has_had_gap;
	uint64_t left_id; /* the context of the last fiber that it suspended */
	struct intern_set name_uses;
	struct span_process *process;
	struct span_thread *next_worker;
};

/*
 * At a begin, nothing tells a recursion from a missing end. So a first pass collects these, and a
 * later pass takes them as its hindsight. Nor does anything tell a fiber's span from one that outlasts
 * its context on the same thread, and that is never to be suspended.
 */
struct fixup {
	uint64_t ordinal; /* of a marker */
	const struct name *missing; /* a span to open before it; or NULL, for its own span */
	enum span_status status;
	uint64_t
		ends_at; /* its own span stays on its thread up to this ordinal; or 0: never ends */
	bool was_suspended; /* so a later begin of its name may be a recursion, cut off like itself */
};

struct hindsight {
	GArray *fixups; /* struct fixup, in the order of fixups_sort() */
	uint64_t last_marker_loss; /* a time, or 0 */
};

/* Any callback may be NULL. Without `open`, complete spans are passed over. */
struct matcher_ops {
	size_t span_size;
	size_t thread_size;
	unsigned int max_names; /* if not 0, spans with further names are passed over */

	/* The parent is the span's `outer` or the thread's context, whichever came later; or NULL. */
	void (*open)(void *client, struct span_thread *thread, struct span *span,
		     struct span *parent);
	/* Inner spans close first. The thread is the span's own, which may be NULL. */
	void (*close)(void *client, struct span_thread *thread, struct span *span);
	/* The thread has left that span, which may be NULL, for its present context. */
	void (*context)(void *client, struct span_thread *thread, struct span *left);
	/* The thread's spans have closed, and it is about to leave its context. */
	void (*exit)(void *client, struct span_thread *thread);
	void (*fixup)(void *client, const struct fixup *fixup);
	/* Inner spans first. The span has left the thread, but its `outer` is still as it was there. */
	void (*suspend)(void *client, struct span_thread *thread, struct span *span);
	/* Outer spans first. The span is the thread's top, and was suspended by the thread `from`. */
	void (*resume)(void *client, struct span_thread *thread, struct span *span, uint32_t from);
	/* A new thread has a family, since a fork or since before its exec. */
	void (*join)(void *client, struct span_thread *thread, bool is_fork);
};

struct matcher {
	/* The client sets these, and then calls matcher_start(). */
	const struct matcher_ops *ops;
	void *client;
	const struct header *header;
	struct intern_table *names;
	const struct hindsight *hindsight; /* or NULL */
	bool is_excerpt; /* the records are those of a tail-sampled file */

	uint64_t now; /* never falls, even if a record is out of order */
	uint64_t ordinal; /* of the latest marker */
	uint64_t losses; /* how many records have reported lost markers */
	uint64_t open_asyncs;

	GHashTable *threads; /* by tid */
	GHashTable *processes; /* by pid */
	struct span_thread *last_thread;
	struct span *free_spans;
	unsigned int fixups_left;
	struct fibers fibers;
	unsigned int suspended; /* spans */
	bool gave_up_fibers;
	bool moves_spans;
};

void matcher_start(struct matcher *matcher);

/* Closes every open span, and frees all memory. */
void matcher_finish(struct matcher *matcher);

/* Every record comes here first. The last losses are written after the program has gone. */
static inline void matcher_advance(struct matcher *matcher, const struct record *record)
{
	if (record->kind != RECORD_LOST && record->kind != RECORD_OTHER)
		matcher->now = MAX(matcher->now, record->time);
}

/* These two are only for the inline functions below. */
struct span_thread *matcher_add_thread(struct matcher *matcher, uint32_t pid, uint32_t tid);
struct span_thread *matcher_take_step(struct matcher *matcher, struct span_thread *thread,
				      const struct record *record, enum sequence_step step);

/* Returns NULL for a new thread. */
static inline struct span_thread *matcher_find_thread(struct matcher *matcher, uint32_t tid)
{
	if (!matcher->last_thread || matcher->last_thread->tid != tid)
		matcher->last_thread = g_hash_table_lookup(matcher->threads, GUINT_TO_POINTER(tid));
	return matcher->last_thread;
}

static inline struct span_thread *matcher_thread(struct matcher *matcher, uint32_t pid,
						 uint32_t tid)
{
	return matcher_find_thread(matcher, tid) ?: matcher_add_thread(matcher, pid, tid);
}

/* A marker takes two steps, so that the client can see its thread before any span changes. */
static inline struct span_thread *matcher_count_marker(struct matcher *matcher,
						       const struct record *record)
{
	struct span_thread *thread = matcher_thread(matcher, record->pid, record->tid);
	const enum sequence_step step =
		sequence_take(&thread->sequence, record->marker.seq, matcher->losses);

	matcher->ordinal++;
	if (G_UNLIKELY(step != SEQUENCE_NEXT))
		thread = matcher_take_step(matcher, thread, record, step);
	thread->last_marker = matcher->now;
	return thread;
}

void matcher_apply_marker(struct matcher *matcher, struct span_thread *thread,
			  const struct record *record);

static inline bool marker_labels_async(const struct marker *marker)
{
	return marker->flags & MARKER_FLAG_PAIRED &&
	       (marker->kind == PERFMARK_KIND_LABEL || marker->kind == PERFMARK_KIND_LABEL_U64);
}

/* Returns the span that such a label is for, or NULL if it is not open. */
struct span *matcher_labelled_async(const struct span_thread *thread, const struct marker *label);

/* Any other record comes here instead. Only forks, exits, execs and losses have an effect. */
void matcher_take_sideband(struct matcher *matcher, const struct record *record);

/* Closes the thread's phase, and opens the next. */
void matcher_next_phase(struct matcher *matcher, struct span_thread *thread,
			const struct name *name, const struct marker *marker);

/*
 * A client may keep a thread's next markers from the matcher, if their numbers have no gap, they
 * end each span that they begin, and the first function has been told each of those spans' names.
 * That returns whether a span of the name is open, in which the begin would be a repeat.
 */
bool matcher_skip_name(struct matcher *matcher, struct span_thread *thread,
		       const struct name *name);
void matcher_skip(struct matcher *matcher, struct span_thread *thread, uint32_t markers);

/* For a client that must bound its memory: these close spans whose ends seem lost. */
void matcher_abandon_thread(struct matcher *matcher, struct span_thread *thread);
void matcher_abandon_asyncs(struct matcher *matcher,
			    bool (*is_stale)(void *client, struct span *span));

void fixups_sort(GArray *fixups);

/* As CSV and JSON have them. */
const char *span_kind_name(enum span_kind kind);
const char *span_status_name(enum span_status status);

/* Whether the two spans move between threads together. The outer one may be NULL. */
static inline bool span_shares_fiber(const struct span *span, const struct span *outer)
{
	return outer && span->context_id && outer->context_id == span->context_id;
}

/* After a gap a thread's context is not known, so matcher_apply_marker() takes it away. */
static inline bool span_thread_lost_context(const struct span_thread *thread)
{
	return thread->context_id && thread->sequence.missing > thread->context_missing;
}

/* Whether the thread that the record names starts afresh, or is gone. */
static inline bool record_ends_thread(const struct record *record)
{
	return record->kind == RECORD_EXIT || record->kind == RECORD_FORK ||
	       (record->kind == RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

/* Stock perf has one ring for everything, so any of its losses may be of markers. */
static inline bool record_loses_markers(const struct record *record, const struct header *header)
{
	return record->kind == RECORD_LOST && (record->lost.markers || !header->by_markrec);
}

#endif
