/* SPDX-License-Identifier: GPL-2.0 */
/* Sets some slow instances against the normal ones, feature by feature. */
#ifndef MARKREC_ANALYSIS_CONTRAST_H
#define MARKREC_ANALYSIS_CONTRAST_H

#include "analysis/tail.h"

/* No fewer instances than this make a pattern. */
#define MIN_SLOW 3

struct contrast {
	union {
		struct key key;
		const struct span_feature *feature;
	};
	struct presence slow;
	/* Of its instances' samples or time if it takes time, or else of the instances. */
	double share;
	double normal_share;
	double odds_ratio; /* of the two */
	double excess_ns; /* contrast_excess(), over the instances where it is above 0 */
	double surprise; /* as stats_surprise() */
	bool stands_out; /* chance does not explain its share, though every feature was tried */
	bool is_new; /* it is all but absent from the normal ones */

	double weighted_sum; /* of shares, with each burst as one instance */
	double plain_sum;
	uint64_t telling; /* instances that would show it even alone */
};

/* Instances far shorter than the sampling period may have next to no profile to compare with. */
static inline bool lacks_baseline(const struct tail *tail, const struct span_feature *feature)
{
	return feature_is_sampled(feature) && tail->normal.samples < 10;
}

/* Makes a set of a struct contrast for each feature that the struct slow_instance have. */
void contrasts_init(struct intern_set *contrasts, const struct tail *tail,
		    const GPtrArray *members);

/* How much of a feature's time in one instance is more than it would be, had it grown as the rest did. */
double contrast_excess(const struct tail *tail, const struct span_feature *feature,
		       const struct slow_instance *slow, struct presence presence);

#endif
