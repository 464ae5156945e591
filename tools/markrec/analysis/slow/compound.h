/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Causes that cover several features: the values of one label's key, and the parts of one
 * operation, such as a checkpoint that computes, writes and syncs.
 */
#ifndef MARKREC_ANALYSIS_SLOW_COMPOUND_H
#define MARKREC_ANALYSIS_SLOW_COMPOUND_H

#include "analysis/slow/cause.h"

/* Gives the cause its parts, if several recur in its members and hold most of their extra time. */
bool compound_explain(struct cause *cause, const struct split *split);

/* Merges the causes that differ only in which part took longest. They must be sorted by time. */
void compound_merge_parts(GPtrArray *causes, const struct split *split);

/* Merges the causes that are values of the same key. */
void compound_merge_values(GPtrArray *causes, const struct split *split);

#endif
