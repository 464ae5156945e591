// SPDX-License-Identifier: GPL-2.0
#include "analysis/merit.h"
#include "base/array.h"

static enum merit merit_of(const struct contrast *contrast, const struct tail *tail)
{
	switch (contrast->feature->kind) {
	case FEATURE_FUNCTION:
	case FEATURE_KERNEL:
		if (contrast->is_new)
			return MERIT_NEW_CODE;
		/* Of course the extra time is under the function that serves the request. */
		if ((contrast->normal_share > 0.5 || lacks_baseline(tail, contrast->feature)) &&
		    contrast->feature->function && contrast->slow.self_ns < contrast->slow.ns / 2)
			return MERIT_COUNT;
		return MERIT_MORE_OF_SOME_CODE;
	case FEATURE_LABEL:
		return MERIT_LABEL;
	case FEATURE_SPAN:
		return MERIT_SPAN;
	case FEATURE_MARK:
		return MERIT_MARK;
	case FEATURE_MAGNITUDE:
		return MERIT_MAGNITUDE;
	default:
		return MERIT_COUNT;
	}
}

/* Among frames that hold about the same time, the program's own, and then the one at work. */
static double score_of(const struct contrast *contrast)
{
	const struct function *function = contrast->feature->function;
	/* Of two that lie one inside the other, the inner. */
	const double score = contrast->excess_ns * (1 - contrast->normal_share / 10);

	if (!feature_takes_time(contrast->feature))
		return contrast->surprise;
	if (!function)
		return score;
	return score * (function->in_kernel || !function->is_named ? 1.1 : 1.2) *
	       (contrast->slow.self_ns > contrast->slow.ns / 2 ? 1.02 : 1);
}

const struct contrast *merit_best(const struct intern_set *contrasts, const struct tail *tail,
				  enum merit merit)
{
	const struct contrast *best = NULL;

	pointers_for_each(const struct contrast, contrast, contrasts->all)
		if (contrast->stands_out && merit_of(contrast, tail) == merit &&
		    (!best || score_of(contrast) >= score_of(best)))
			best = contrast;
	return best;
}
