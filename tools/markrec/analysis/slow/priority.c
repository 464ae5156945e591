// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/priority.h"
#include "base/array.h"

static enum priority priority_of(const struct feature_test *test, const struct split *split)
{
	switch (test->feature->kind) {
	case FEATURE_FUNCTION:
	case FEATURE_KERNEL:
		if (test->is_new)
			return PRIORITY_NEW_CODE;
		/* Of course the extra time is under the function that serves the request. */
		if ((test->normal_share > 0.5 || lacks_baseline(split, test->feature)) &&
		    test->feature->function && test->slow.self_ns < test->slow.ns / 2)
			return PRIORITY_COUNT;
		return PRIORITY_MORE_OF_SOME_CODE;
	case FEATURE_LABEL:
		return PRIORITY_LABEL;
	case FEATURE_SPAN:
		return PRIORITY_SPAN;
	case FEATURE_MARK:
		return PRIORITY_MARK;
	case FEATURE_MAGNITUDE:
		return PRIORITY_MAGNITUDE;
	default:
		return PRIORITY_COUNT;
	}
}

/* Among frames that hold about the same time, the program's own, and then the one at work. */
static double score_of(const struct feature_test *test)
{
	const struct function *function = test->feature->function;
	/* Of two that lie one inside the other, the inner. */
	const double score = test->excess_ns * (1 - test->normal_share / 10);

	if (!feature_takes_time(test->feature))
		return test->neg_log_p;
	if (!function)
		return score;
	return score * (function->in_kernel || !function->is_named ? 1.1 : 1.2) *
	       (test->slow.self_ns > test->slow.ns / 2 ? 1.02 : 1);
}

const struct feature_test *priority_best(const struct intern_set *tests, const struct split *split,
					 enum priority priority)
{
	const struct feature_test *best = NULL;

	pointers_for_each(const struct feature_test, test, tests->all)
		if (test->is_significant && priority_of(test, split) == priority &&
		    (!best || score_of(test) >= score_of(best)))
			best = test;
	return best;
}
