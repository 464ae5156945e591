/* SPDX-License-Identifier: GPL-2.0 */
/* The time, counts and samples of some instances, as sums and as means. */
#ifndef MARKREC_ANALYSIS_USAGE_H
#define MARKREC_ANALYSIS_USAGE_H

#include "analysis/study.h"

struct usage_sums {
	uint64_t instances;
	double duration;
	uint64_t timed;
	double parts[PART_COUNT];
	uint64_t counted;
	double counts[PERFMARK_COUNTERS_MAX];
	uint64_t samples;
	double sampled_ns;
};

struct usage_sums usage_of(const struct study *study, const struct instance *instance);
void usage_add(struct usage_sums *sum, const struct usage_sums *more);

/* For each instance. These give 0 for what was not measured. */
static inline double usage_duration(const struct usage_sums *usage)
{
	return usage->duration / (double)MAX(usage->instances, 1);
}

static inline double usage_part(const struct usage_sums *usage, enum time_part part)
{
	return usage->parts[part] / (double)MAX(usage->timed, 1);
}

static inline double usage_count(const struct usage_sums *usage, unsigned int counter)
{
	return usage->counts[counter] / (double)MAX(usage->counted, 1);
}

static inline double usage_sampled(const struct usage_sums *usage)
{
	return usage->sampled_ns / (double)MAX(usage->instances, 1);
}

/* Without switch records, the whole duration must stand for it. */
static inline double usage_on_cpu(const struct usage_sums *usage)
{
	return usage->timed ? usage_part(usage, PART_ON_CPU) : usage_duration(usage);
}

#endif
