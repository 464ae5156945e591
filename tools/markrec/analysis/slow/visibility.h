/* SPDX-License-Identifier: GPL-2.0 */
/* Finds sampled time whose stacks do not show which of the program's code ran. */
#ifndef MARKREC_ANALYSIS_SLOW_VISIBILITY_H
#define MARKREC_ANALYSIS_SLOW_VISIBILITY_H

#include "analysis/slow/significance.h"

enum hidden_reason {
	HIDDEN_NOT,
	HIDDEN_NO_SYMBOLS,
	HIDDEN_INTERPRETER,
};

struct hidden_code {
	enum hidden_reason reason;
	const struct function *function; /* the one with the most of that time, or NULL */
};

struct hidden_code hidden_code_of(const struct function *function);

/* Finds what hides more than that much time in a set of struct feature_test. */
struct hidden_code hidden_code_find(const struct intern_set *tests, double min_ns);

#endif
