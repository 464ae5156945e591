/* SPDX-License-Identifier: GPL-2.0 */
/* One group of slow instances, and what made them slow. */
#ifndef MARKREC_ANALYSIS_SLOW_CAUSE_H
#define MARKREC_ANALYSIS_SLOW_CAUSE_H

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

#define MAX_PARTS 4

struct cause {
	enum cause_kind kind;
	enum thread_state
		state; /* where most of the extra time went; STATE_COUNT if that is not known */
	const struct span_feature *feature; /* NULL unless one leads */
	GPtrArray *members; /* struct slow_instance */
	struct totals totals;
	struct culprit culprit; /* who they waited for, which refines the kind */
	bool is_estimate; /* most members have no sample, and only resemble those that do */
	bool is_extreme; /* its members were set apart from a group of far quicker ones */
	bool is_cut_short; /* the search for causes reached its limit before these members */
	/* If not 0, it covers that many values of the feature's key: each member's cause_feature. */
	unsigned int value_count;
	unsigned int values_seen; /* then, how many values the key has in all */
	/* If there are any, they hold the extra time together. The first is the feature. */
	unsigned int part_count;
	const struct span_feature *parts[MAX_PARTS];
};

/* Without context switches the state is not known, and the time is taken to be on-CPU. */
static inline bool state_is_work(enum thread_state state)
{
	return state == STATE_ON_CPU || state == STATE_COUNT;
}

/* Whether the member is known to have the cause, and does not only resemble those that do. */
static inline bool cause_is_known_of(const struct cause *cause, const struct slow_instance *slow)
{
	return !cause->is_estimate || slow->totals.samples;
}

/* The sum over some struct slow_instance. */
struct totals totals_of_all(const GPtrArray *members);

/* A cause of no kind yet, with its totals. It does not take a reference to the members. */
struct cause cause_of(GPtrArray *members, enum thread_state state);

/* The number of separate bursts that its instances came in. */
double cause_bursts(const struct cause *cause);

#endif
