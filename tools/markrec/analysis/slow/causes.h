/* SPDX-License-Identifier: GPL-2.0 */
/* Groups slow instances by what made them slow. Documentation/slow.md gives the method. */
#ifndef MARKREC_ANALYSIS_SLOW_CAUSES_H
#define MARKREC_ANALYSIS_SLOW_CAUSES_H

#include "analysis/slow/culprit.h"
#include "analysis/slow/significance.h"

enum cause_kind {
	CAUSE_NONE, /* no feature is significant */
	CAUSE_TOO_FEW,
	CAUSE_SAMPLING,
	CAUSE_STATE, /* only the thread state of their extra time is known */
	CAUSE_FAULTS,
	CAUSE_FEATURE,
};

struct cause {
	enum cause_kind kind;
	enum thread_state
		state; /* where most of the extra time went; STATE_COUNT if that is not known */
	const struct span_feature *feature; /* NULL unless one leads */
	GPtrArray *members; /* struct slow_instance */
	struct totals totals;
	struct culprit culprit; /* who they waited for, which refines the kind */
	bool is_estimate; /* most members have no sample, and only resemble those that do */
};

/* Without context switches the state is not known, and the time is taken to be on-CPU. */
static inline bool state_is_work(enum thread_state state)
{
	return state == STATE_ON_CPU || state == STATE_COUNT;
}

/* Returns struct cause, those with the most extra time in all first. */
GPtrArray *causes_find(const struct split *split, const struct trace *trace);

/* The number of separate bursts that its instances came in. */
double cause_bursts(const struct cause *cause);

/* Samples taken over samples due, or 0 if none were due. */
double totals_sample_ratio(const struct totals *totals, const struct trace *trace);

#endif
