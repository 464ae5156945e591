// SPDX-License-Identifier: GPL-2.0
#include "analysis/costs.h"
#include "base/array.h"

#define FIRST_COMPACTION 64

static int cost_compare(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->what != b->what)
		return COMPARE((uintptr_t)a->what, (uintptr_t)b->what);
	return COMPARE((uintptr_t)a->where, (uintptr_t)b->where);
}

static void cost_join(struct cost *into, const struct cost *from)
{
	into->count += from->count;
	into->amount += from->amount;
}

const GArray *costs_compact(GArray **costs)
{
	struct cost *last = NULL;
	unsigned int kept = 0;

	if (!*costs)
		*costs = array_of(struct cost);

	g_array_sort(*costs, cost_compare);
	array_for_each(const struct cost, cost, *costs) {
		if (last && !cost_compare(last, cost)) {
			cost_join(last, cost);
		} else {
			last = array_at(struct cost, *costs, kept++);
			*last = *cost;
		}
	}
	return g_array_set_size(*costs, kept);
}

/*
 * Compacts the array at each power of two. If that frees less than half, empty copies of the last
 * cost pad it back to that length; otherwise each of the next few additions would sort it again.
 */
static void make_room(GArray **costs)
{
	const unsigned int full = (*costs)->len;
	struct cost filler;

	if (full < FIRST_COMPACTION || full & (full - 1) || costs_compact(costs)->len < full / 2)
		return;

	filler = *array_at(struct cost, *costs, (*costs)->len - 1);
	filler.count = 0;
	filler.amount = 0;
	while ((*costs)->len < full)
		g_array_append_val(*costs, filler);
}

void costs_add(GArray **costs, struct cost cost)
{
	struct cost *last;

	if (!*costs)
		*costs = array_of(struct cost);

	last = (*costs)->len ? array_at(struct cost, *costs, (*costs)->len - 1) : NULL;
	if (last && !cost_compare(last, &cost)) {
		cost_join(last, &cost);
	} else {
		make_room(costs);
		g_array_append_val(*costs, cost);
	}
}

void costs_merge(GArray **costs, const GArray *more)
{
	if (more)
		array_for_each(const struct cost, cost, more)
			costs_add(costs, *cost);
}
