/* SPDX-License-Identifier: GPL-2.0 */
/* What the tail sampler remembers of a span, for as long as it is open or a record in it waits. */
#ifndef MARKREC_RECORD_KEEP_SEEN_SPAN_H
#define MARKREC_RECORD_KEEP_SEEN_SPAN_H

#include "spans/matcher.h"

/* A record's serial is its place among all records. This one stands for a close that is to come. */
#define STILL_OPEN UINT64_MAX

enum decision {
	DECISION_DROP,
	DECISION_PENDING,
	DECISION_KEEP,
};

/* An instance of a rule's span, as a link in a list. If it is kept, so is all that it encloses. */
struct candidate {
	struct candidate *next;
	struct candidate *original; /* itself; or the one, in another list, that has the rest */
	uint32_t references;
	uint32_t reach; /* the longest way from here through `next` and `original` */

	enum decision decision;
	struct keep_rule *rule;
	uint64_t start;
	uint64_t closed_at; /* a serial */
	uint64_t missing; /* its thread's missing markers, at its begin */
	uint64_t context_id;
	uint32_t tid; /* 0 if it is async */
	uint32_t repeats; /* how many more of its name have begun inside it */
	bool is_drawn; /* for the random sample */
};

/* A fiber's span has one for each stint, since each lies inside other spans of a thread's own. */
struct seen_span {
	struct seen_span *outer; /* on its thread, or with its id */
	struct seen_span *context; /* its thread's at its begin; NULL if it is async itself */
	struct candidate *candidates; /* itself, if a rule names it, and those that enclose it */
	const struct name *name;
	uint64_t value;
	uint64_t context_id; /* as in struct span */
	struct seen_span
		*earlier; /* the last stint's, until the file has caught up with this one */
	uint64_t pair_serial; /* see MARKER_FLAG_PAIRED */
	uint64_t start;
	uint64_t closed_at; /* a serial */
	uint32_t seq_offset; /* as in the backlog entry of its begin */
	uint32_t references;
	uint32_t file_tid; /* the thread of its begin in the file, once that is written */
	bool is_async;
	bool shares_fiber; /* with its outer */
	bool is_written; /* its begin is in the file */
	GByteArray *labels; /* for excerpt.c: those that the file lacks, or NULL */

	/* For kept_waits.c. A job is the outermost kept span with its id, and has the other two. */
	uint32_t workers;
	struct seen_span *job;
	struct kept_wait *wait;
};

/* All of these take NULL for a span too. */
static inline struct seen_span *seen_span_ref(struct seen_span *span)
{
	if (span)
		span->references++;
	return span;
}

void seen_span_free(struct seen_span *span);

static inline void seen_span_unref(struct seen_span *span)
{
	if (span && !--span->references)
		seen_span_free(span);
}

/* Adds the other span's open candidates to the span's. */
void seen_span_inherit(struct seen_span *span, const struct seen_span *other);

/* Returns the span for a fiber's next stint, on top of `outer`. It takes over the reference. */
struct seen_span *seen_span_resume(struct seen_span *earlier, struct seen_span *outer);

/* For a loop over the spans of a fiber, from the innermost. */
static inline struct seen_span *seen_span_next_in_fiber(const struct seen_span *span)
{
	return span->shares_fiber ? span->outer : NULL;
}

/* Keeps the candidates whose decision is pending. */
void seen_span_keep(const struct seen_span *span);

/* Whether a kept span is more than a part of the random sample, as far as is known at that time. */
bool seen_span_is_slow(const struct seen_span *span, uint64_t time);

static inline bool candidate_is_slow(const struct candidate *candidate, uint64_t now)
{
	return now - candidate->start > candidate->rule->above_ns;
}

/* For the record with that serial inside the span. A candidate is kept as soon as it is slow. */
static inline enum decision seen_span_decision(const struct seen_span *span, uint64_t serial,
					       uint64_t now)
{
	enum decision best = DECISION_DROP;

	for (struct candidate *link = span->candidates; link && best != DECISION_KEEP;
	     link = link->next) {
		struct candidate *candidate = link->original;

		if (candidate->decision == DECISION_PENDING && candidate_is_slow(candidate, now))
			candidate->decision = DECISION_KEEP;
		if (candidate->closed_at >= serial)
			best = MAX(best, candidate->decision);
	}
	return best;
}

#endif
