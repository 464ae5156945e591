/* SPDX-License-Identifier: GPL-2.0 */
/* The time, counts and samples of some instances, as sums and as means. */
#ifndef MARKREC_ANALYSIS_SLOW_TOTALS_H
#define MARKREC_ANALYSIS_SLOW_TOTALS_H

#include "analysis/trace.h"

struct totals {
	uint64_t instances;
	double duration;
	uint64_t timed;
	double state_ns[STATE_COUNT];
	double runqueue_ns;
	uint64_t counted;
	double counts[PERFMARK_COUNTERS_MAX];
	uint64_t samples;
	double sampled_ns;
};

struct totals totals_of(const struct trace *trace, const struct instance *instance);
void totals_add(struct totals *sum, const struct totals *more);

/* For each instance. These give 0 for what was not measured. */
static inline double mean_duration(const struct totals *totals)
{
	return totals->duration / (double)MAX(totals->instances, 1);
}

static inline double mean_state_ns(const struct totals *totals, enum thread_state state)
{
	return totals->state_ns[state] / (double)MAX(totals->timed, 1);
}

static inline double mean_runqueue_ns(const struct totals *totals)
{
	return totals->runqueue_ns / (double)MAX(totals->timed, 1);
}

static inline double mean_count(const struct totals *totals, unsigned int counter)
{
	return totals->counts[counter] / (double)MAX(totals->counted, 1);
}

static inline double mean_sampled_ns(const struct totals *totals)
{
	return totals->sampled_ns / (double)MAX(totals->instances, 1);
}

/* Without context switches, the whole duration is taken to be on-CPU. */
static inline double mean_on_cpu(const struct totals *totals)
{
	return totals->timed ? mean_state_ns(totals, STATE_ON_CPU) : mean_duration(totals);
}

static inline double mean_unpreempted(const struct totals *totals)
{
	return mean_duration(totals) - mean_state_ns(totals, STATE_PREEMPTED);
}

#endif
