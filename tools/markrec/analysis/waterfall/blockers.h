/* SPDX-License-Identifier: GPL-2.0 */
/* What one wait was for: the blame of analysis/blame.h, added up for each thread. */
#ifndef MARKREC_ANALYSIS_WATERFALL_BLOCKERS_H
#define MARKREC_ANALYSIS_WATERFALL_BLOCKERS_H

#include "analysis/blame.h"
#include "analysis/trace.h"

struct blocker {
	struct key key;
	enum blame_kind kind;
	uint64_t start; /* of its first part */
	uint64_t end; /* of its last */
	uint64_t ns;

	const struct name *comm; /* NULL if it is no thread, and then so is all the rest */
	uint32_t pid;
	uint32_t tid;
	uint64_t state_ns[SLICE_UNKNOWN + 1];
	uint64_t source_ns[WAKER_INTERRUPT + 1]; /* its blocked time, by what ended it */
	GArray *costs; /* its samples, its waits, and as COST_CHILD the spans that it was in */
	/* By enum span_role, as COST_LABEL. what: a span's name. where: its struct label_chain */
	GArray *roles[SPAN_ROLE_COUNT];
	GArray *ended; /* for a coincidence: the costs of the spans that it left as the wait ended */
};

/* Returns struct blocker, the longest first. The trace's history must cover the wait. */
GPtrArray *blockers_find(struct trace *trace, const struct instance *instance,
			 const struct wait *wait);

/* The state that describes the thread best. */
enum slice_state blocker_state(const struct blocker *blocker);

/* These give what holds most of its time, or else NULL or WAKER_UNKNOWN. */
struct labelled_span blocker_span(struct blocker *blocker, enum span_role role);
const struct call_path *blocker_site(struct blocker *blocker);
enum waker_kind blocker_source(const struct blocker *blocker);

#endif
