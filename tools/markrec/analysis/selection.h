/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The part of a recording that an export takes: all of it; what lies inside one span; or the slow
 * instances, with what other threads did while those waited for them.
 */
#ifndef MARKREC_ANALYSIS_SELECTION_H
#define MARKREC_ANALYSIS_SELECTION_H

#include "analysis/speeds.h"

struct selection {
	struct trace *trace;
	const struct name *span; /* or NULL */
	struct speeds speeds; /* zeroed until it is measured */

	/* The rest is from selection_keep_slow(). */
	GArray *slow; /* the instances' ids, by ordinal */
	GHashTable *waited_for; /* tid -> struct time_range, disjoint and in order */
	uint64_t judged[SPEED_COUNT];
	bool lacks_waits; /* some are older than the history could hold */
};

/* Narrows the selection to the slow instances, in one pass. The speeds must have been measured. */
int selection_keep_slow(struct selection *selection);
void selection_release(struct selection *selection);

static inline bool selection_is_all(const struct selection *selection)
{
	return !selection->span && !selection->slow;
}

/* These return the instance or its nearest ancestor that --span or --above picks, or NULL. */
struct instance *selection_around(const struct selection *selection, struct instance *instance);
struct instance *selection_around_context(const struct selection *selection,
					  struct span_context where);

/*
 * Gives the first time in which a slow instance waited for the thread, among those that reach into
 * the range. Returns false if there is none.
 */
bool selection_next_wait(const struct selection *selection, uint32_t tid, struct time_range range,
			 struct time_range *wait);

/* Whether a thread worked on the finished instance while a slow one waited for that thread. */
bool selection_waits_for(const struct selection *selection, const struct instance *instance);

/* The innermost instance that a thread's time goes to; with a span, only one inside it. Or NULL. */
struct instance *selection_innermost(const struct selection *selection, struct span_context where);

#endif
