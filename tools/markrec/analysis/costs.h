/* SPDX-License-Identifier: GPL-2.0 */
/* What happened inside a span, added up by what it was. A NULL GArray holds no costs. */
#ifndef MARKREC_ANALYSIS_COSTS_H
#define MARKREC_ANALYSIS_COSTS_H

#include <glib.h>
#include <stdint.h>

enum cost_kind {
	COST_SAMPLE, /* what: a struct stack. The amount is in the event's own units */
	COST_WAIT, /* what: a struct call_path; or else where: the innermost span's name. In ns */
	COST_CHILD, /* what: a nested span's name. In ns */
	COST_LABEL, /* what: its text. where: its key */
	COST_MAGNITUDE, /* what: a numeric label's width in bits. where: its key */
	COST_MARK, /* what: a plain marker's template */
};

struct cost {
	enum cost_kind kind;
	const void *what;
	const void *where;
	uint64_t count;
	uint64_t amount;
};

/* Equal costs are merged from time to time, so memory follows the number of different ones. */
void costs_add(GArray **costs, struct cost cost);
void costs_merge(GArray **costs, const GArray *more);

/* Merges all equal costs, and returns the array, which is never NULL. */
const GArray *costs_compact(GArray **costs);

static inline void costs_clear(GArray **costs)
{
	g_clear_pointer(costs, g_array_unref);
}

#endif
