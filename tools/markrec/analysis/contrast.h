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
	double excess_ns; /* its time above its normal share, over those instances where it is so */
	double surprise; /* as stats_surprise() */
	bool stands_out; /* chance does not explain its share, though every feature was tried */
	bool is_new; /* it is all but absent from the normal ones */
	double weighted_share; /* with each burst as one instance */
};

/* Makes a set of a struct contrast for each feature that the struct slow_instance have. */
void contrasts_init(struct keyed *contrasts, const struct tail *tail, const GPtrArray *members);

/* The time of a feature in one instance, above its normal share of that instance. */
double contrast_excess(const struct tail *tail, const struct span_feature *feature,
		       const struct slow_instance *slow, struct presence presence);

#endif
