/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks the features that stand out, as candidates for a cause. */
#ifndef MARKREC_ANALYSIS_SLOW_PRIORITY_H
#define MARKREC_ANALYSIS_SLOW_PRIORITY_H

#include "analysis/slow/significance.h"

/* What a candidate for a cause must be, the most telling first. */
enum priority {
	PRIORITY_NEW_CODE,
	PRIORITY_LABEL,
	PRIORITY_MORE_OF_SOME_CODE,
	PRIORITY_SPAN,
	PRIORITY_MARK,
	PRIORITY_MAGNITUDE,
	PRIORITY_COUNT
};

/* Returns the best struct feature_test of the set that has this merit, or NULL. */
const struct feature_test *priority_best(const struct intern_set *tests, const struct split *split,
					 enum priority priority);

#endif
