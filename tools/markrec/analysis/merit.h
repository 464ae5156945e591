/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks the features that stand out, as candidates for a cause. */
#ifndef MARKREC_ANALYSIS_MERIT_H
#define MARKREC_ANALYSIS_MERIT_H

#include "analysis/contrast.h"

/* What a candidate for a cause must be, the most telling first. */
enum merit {
	MERIT_NEW_CODE,
	MERIT_LABEL,
	MERIT_MORE_OF_SOME_CODE,
	MERIT_SPAN,
	MERIT_MARK,
	MERIT_MAGNITUDE,
	MERIT_COUNT
};

/* Returns the best struct contrast of the set that has this merit, or NULL. */
const struct contrast *merit_best(const struct intern_set *contrasts, const struct tail *tail,
				  enum merit merit);

#endif
