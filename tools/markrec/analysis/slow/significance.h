/* SPDX-License-Identifier: GPL-2.0 */
/* Tests each feature of some slow instances against the normal ones, and ranks the significant. */
#ifndef MARKREC_ANALYSIS_SLOW_SIGNIFICANCE_H
#define MARKREC_ANALYSIS_SLOW_SIGNIFICANCE_H

#include "analysis/slow/split.h"

/* Sampled code is a cause only with this many samples in it. */
#define MIN_CAUSE_SAMPLES 10
#define MIN_BASELINE_SAMPLES 10

struct feature_test {
	union {
		struct key key;
		const struct span_feature *feature;
	};
	struct feature_total slow;
	/*
	 * The feature's share of the samples or of the time; if it takes no time, of the instances.
	 */
	double share;
	double normal_share;
	double odds_ratio; /* of the two */
	double excess_ns; /* feature_excess(), over the instances where it is above 0 */
	double neg_log_p; /* as stats_neg_log_p() */
	bool is_significant; /* after correcting for the number of features */
	bool is_new; /* it is nearly absent from the normal instances */
	bool is_covered; /* inlining gives the same code another name, which is the better one */

	double weighted_sum; /* of shares, with each burst as one instance */
	double plain_sum;
	uint64_t significant_alone; /* how many instances are significant on their own */
};

/* Instances far shorter than the sampling period may leave too few samples for a baseline. */
static inline bool lacks_baseline(const struct split *split, const struct span_feature *feature)
{
	return feature_is_sampled(feature) && split->normal.samples < MIN_BASELINE_SAMPLES;
}

/* Makes a set of a struct feature_test for each feature that the struct slow_instance have. */
void feature_tests_init(struct intern_set *tests, const struct split *split,
			const GPtrArray *members);

/* Returns the significant tests of that priority, the best first. */
GPtrArray *feature_tests_rank(const struct intern_set *tests, const struct split *split,
			      enum priority priority);

/* Of sampled features, which better names the same time. Above 0 if `a` does. */
int feature_test_compare(const struct feature_test *a, const struct feature_test *b);

/* How much more time the feature takes in each of `count` instances than in a normal one. */
double feature_test_extra_ns(const struct feature_test *test, const struct split *split,
			     unsigned int count);

static inline bool feature_test_is_leaf(const struct feature_test *test)
{
	return test->slow.body_ns > test->slow.ns / 2;
}

/* The feature's time in one instance, less what it would be at its normal share. */
double feature_excess(const struct split *split, const struct span_feature *feature,
		      const struct slow_instance *slow, struct feature_total total);

#endif
