/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Splits a span's instances into the slow ones, which it keeps, and the normal, which it adds up.
 */
#ifndef MARKREC_ANALYSIS_SLOW_SPLIT_H
#define MARKREC_ANALYSIS_SLOW_SPLIT_H

#include "analysis/slow/features.h"
#include "analysis/slow/suspects.h"
#include "analysis/slow/totals.h"

/* With fewer normal instances than this, there is nothing to compare with. */
#define MIN_NORMAL 20

struct threshold {
	uint64_t ns; /* if not 0; or else */
	double percent; /* if not 0; or else the default */
};

struct slow_instance {
	struct totals totals;
	uint64_t value;
	uint64_t index; /* among all the instances, as they ended */
	uint64_t start;
	uint64_t end;
	/*
	 * The instances of one burst share a weight of 1, since one accident may have hit them all.
	 */
	double weight;
	GArray *values;
	GArray *shares; /* struct share: who it waited for. NULL without context switches */
	uint32_t pid;
};

struct split {
	union {
		struct key key;
		const struct name *group;
	};
	uint64_t count;
	uint64_t left_out; /* incomplete, or with lost records */
	uint64_t median;
	uint64_t threshold;
	uint64_t sample_cost; /* what a sample adds to an instance, or 0 if that cannot be seen */
	struct totals normal;
	GPtrArray *slow;
	struct intern_set features;
	struct suspects suspects;

	GArray *durations;
	GArray *once_sampled; /* the durations of the short ones with one sample */
};

struct splits {
	struct trace *trace;
	const struct name *name;
	struct intern_set groups; /* struct split, the most numerous first */
	GArray *values;
	uint64_t longest_ns;
	GQueue untraced; /* slow instances whose waits the history does not reach far enough beyond yet */
};

/* splits_release() must follow, even after an error. */
int splits_build(struct splits *splits, struct trace *trace, const char *name,
		 struct threshold above);
void splits_release(struct splits *splits);

#endif
