/* SPDX-License-Identifier: GPL-2.0 */
/* Puts each step under the innermost span that was kept, and turns samples into runs. */
#ifndef MARKREC_ANALYSIS_WATERFALL_NEST_H
#define MARKREC_ANALYSIS_WATERFALL_NEST_H

#include "analysis/waterfall/steps.h"

struct step_sample {
	uint64_t time;
	const struct stack *stack;
	uint64_t period;
	uint32_t tid;
};

/* The samples are in time order. Returns the root and all steps, each before those inside it. */
GPtrArray *steps_nest(struct steps *steps, struct step *root, const GArray *samples);

#endif
