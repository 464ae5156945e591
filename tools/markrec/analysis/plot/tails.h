/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the spans whose slow instances cost most, for a page that was given no span. */
#ifndef MARKREC_ANALYSIS_PLOT_TAILS_H
#define MARKREC_ANALYSIS_PLOT_TAILS_H

#include "analysis/slow/split.h"
#include "analysis/span_tree.h"

#define MAX_TAILS 3

/* Returns struct name, the costliest first. A span whose threshold is not known is not among them. */
GPtrArray *tails_choose(const struct span_tree *tree, struct threshold above);

#endif
