/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the instances that took so much longer than the rest of a group that a mean hides them. */
#ifndef MARKREC_ANALYSIS_SLOW_EXTREMES_H
#define MARKREC_ANALYSIS_SLOW_EXTREMES_H

#include "analysis/slow/split.h"

/* Adds each struct slow_instance to one of the arrays. At least half of them are usual. */
void extremes_partition(const struct split *split, const GPtrArray *members,
			enum thread_state state, GPtrArray *usual, GPtrArray *extreme);

/* Returns the members that are not that many times shorter than those that have most of the time. */
GPtrArray *extremes_without_short(const GPtrArray *members, double factor);

#endif
