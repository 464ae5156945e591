/* SPDX-License-Identifier: GPL-2.0 */
/* Sets some slow instances against the normal ones, feature by feature. */
#ifndef MARKREC_ANALYSIS_SLOW_SIGNIFICANCE_H
#define MARKREC_ANALYSIS_SLOW_SIGNIFICANCE_H

#include "analysis/slow/split.h"

/* No fewer instances than this make a pattern. */
#define MIN_SLOW 3

struct feature_test {
	union {
		struct key key;
		const struct span_feature *feature;
	};
	struct feature_total slow;
	/* Of its instances' samples or time if it takes time, or else of the instances. */
	double share;
	double normal_share;
	double odds_ratio; /* of the two */
	double excess_ns; /* feature_excess(), over the instances where it is above 0 */
	double neg_log_p; /* as stats_neg_log_p() */
	bool is_significant; /* chance does not explain its share, though every feature was tried */
	bool is_new; /* it is all but absent from the normal ones */

	double weighted_sum; /* of shares, with each burst as one instance */
	double plain_sum;
	uint64_t significant_alone; /* instances that would show it even alone */
};

/* Instances far shorter than the sampling period may have next to no profile to compare with. */
static inline bool lacks_baseline(const struct split *split, const struct span_feature *feature)
{
	return feature_is_sampled(feature) && split->normal.samples < 10;
}

/* Makes a set of a struct feature_test for each feature that the struct slow_instance have. */
void feature_tests_init(struct intern_set *tests, const struct split *split,
			const GPtrArray *members);

/* How much of a feature's time in one instance is more than it would be, had it grown as the rest did. */
double feature_excess(const struct split *split, const struct span_feature *feature,
		      const struct slow_instance *slow, struct feature_total total);

#endif
