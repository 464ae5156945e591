/* SPDX-License-Identifier: GPL-2.0 */
/* The statistics of a set of instances. A zeroed struct is the empty set. */
#ifndef MARKREC_ANALYSIS_AGGREGATE_H
#define MARKREC_ANALYSIS_AGGREGATE_H

#include "analysis/instance.h"

/*
 * A recursive call is in the count, the durations and the self time. The other totals leave it out,
 * since they include it through the outer call.
 */
struct aggregate {
	uint64_t count;
	unsigned int kinds; /* a bit for each enum span_kind in the count */
	bool may_be_unattended;
	uint64_t outermost;
	GArray *durations; /* uint64_t */
	uint64_t duration_sum;
	uint64_t total_ns;
	uint64_t self_ns;
	uint64_t samples;
	uint64_t timed; /* how many instances are in state_ns */
	uint64_t state_ns[STATE_COUNT];
	uint64_t runqueue_ns;
	uint64_t counted; /* how many are in counts */
	uint64_t counted_ns; /* their part of total_ns */
	uint64_t counts[PERFMARK_COUNTERS_MAX];
	uint64_t statuses[SPAN_STATUS_COUNT];
	uint64_t forked;
	GArray *costs;
};

void aggregate_add(struct aggregate *aggregate, const struct instance *instance);
void aggregate_release(struct aggregate *aggregate);

/* These need a count above 0. */
uint64_t aggregate_percentile(const struct aggregate *aggregate, double percent);
uint64_t aggregate_mean(const struct aggregate *aggregate);

/* Whether an outer call is in the same statistics, and so includes this instance's time. */
bool instance_is_counted_around(const struct instance *instance);

/* Whether an outer call has the same row, even if its status or the filter leaves it out. */
static inline bool instance_is_recursive(const struct instance *instance)
{
	return instance->recursion && instance->recursion->group == instance->group;
}

#endif
