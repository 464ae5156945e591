/* SPDX-License-Identifier: GPL-2.0 */
/* What makes an instance slow: --above, or its default. */
#ifndef MARKREC_ANALYSIS_THRESHOLD_H
#define MARKREC_ANALYSIS_THRESHOLD_H

#include "analysis/trace.h"

struct threshold {
	uint64_t ns; /* if not 0; or else */
	double percent; /* if not 0; or else the default */
	bool ignores_preemption; /* every duration is taken without its preempted time */
};

static inline bool threshold_is_set(struct threshold above)
{
	return above.ns || above.percent > 0;
}

/* Fills in that span's default. Returns false if the recording cannot give the threshold. */
bool threshold_settle(const struct trace *trace, const char *span, struct threshold *above);

/* The same, with an error that says why. */
int threshold_require(const struct trace *trace, const char *span, struct threshold *above);

#endif
