/* SPDX-License-Identifier: GPL-2.0 */
/* Groups slow instances by what made them slow. Documentation/slow.md gives the method. */
#ifndef MARKREC_ANALYSIS_SLOW_CAUSES_H
#define MARKREC_ANALYSIS_SLOW_CAUSES_H

#include "analysis/slow/cause.h"

/* Returns split->causes: struct cause, those with the most extra time in all first. */
const GPtrArray *causes_find(struct split *split, const struct trace *trace);

/* Samples taken over samples due, or 0 if none were due. */
double totals_sample_ratio(const struct totals *totals, const struct trace *trace);

#endif
