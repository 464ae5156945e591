/* SPDX-License-Identifier: GPL-2.0 */
/* How many of a run's instances each one in the file stands for. Only tail sampling makes it not 1. */
#ifndef MARKREC_ANALYSIS_WEIGHTS_H
#define MARKREC_ANALYSIS_WEIGHTS_H

#include "analysis/trace.h"

struct weights {
	uint64_t kept_above_ns; /* the file has every longer instance */
	double of_normal; /* the weight of any other, or NAN if the file does not show it */
};

/* For a tail-sampled recording, it makes a pass. */
int weights_find(struct weights *weights, struct trace *trace, const struct name *span);

/* Returns NAN if it is not known, as for an incomplete instance. */
double weights_of(const struct weights *weights, const struct instance *instance);

#endif
