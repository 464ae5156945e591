/* SPDX-License-Identifier: GPL-2.0 */
/* Parts a span's instances into the slow ones, which it keeps, and the rest, which it adds up. */
#ifndef MARKREC_ANALYSIS_TAIL_H
#define MARKREC_ANALYSIS_TAIL_H

#include "analysis/features.h"

/* With fewer normal instances than this, there is nothing to compare with. */
#define MIN_NORMAL 20

struct threshold {
	uint64_t ns; /* if not 0; or else */
	double percent; /* if not 0; or else the default */
};

/* Sums over some instances. */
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

struct slow_instance {
	struct usage_sums usage;
	uint64_t value;
	uint64_t place; /* among all the instances, as they ended */
	uint64_t start;
	uint64_t end;
	/* Those that came in one burst share a weight of 1, since one accident may have hit them all. */
	double weight;
	GArray *traits;
};

struct tail {
	union {
		struct key key;
		const struct name *group;
	};
	uint64_t count;
	uint64_t left_out; /* for a flaw, or for lost records */
	uint64_t median;
	uint64_t threshold;
	uint64_t sample_cost; /* what a sample adds to an instance, or 0 if that cannot be seen */
	struct usage_sums normal;
	GPtrArray *slow;
	struct keyed features;

	GArray *durations;
	GArray *once_sampled; /* the durations of the short ones with one sample */
};

struct tails {
	struct study *study;
	const struct name *name;
	struct keyed groups; /* struct tail, the most numerous first */
	GArray *traits;
};

/* tails_release() must follow, even after an error. */
int tails_build(struct tails *tails, struct study *study, const char *name, struct threshold above);
void tails_release(struct tails *tails);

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
