// SPDX-License-Identifier: GPL-2.0
#include "analysis/charges.h"
#include "base/array.h"

#define FIRST_SETTLING 64

static int charge_compare(const void *left, const void *right)
{
	const struct charge *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->what != b->what)
		return COMPARE((uintptr_t)a->what, (uintptr_t)b->what);
	return COMPARE((uintptr_t)a->where, (uintptr_t)b->where);
}

static void charge_join(struct charge *into, const struct charge *from)
{
	into->count += from->count;
	into->amount += from->amount;
}

const GArray *charges_settle(GArray **charges)
{
	struct charge *last = NULL;
	unsigned int kept = 0;

	if (!*charges)
		*charges = array_of(struct charge);

	g_array_sort(*charges, charge_compare);
	array_for_each(const struct charge, charge, *charges) {
		if (last && !charge_compare(last, charge)) {
			charge_join(last, charge);
		} else {
			last = array_at(struct charge, *charges, kept++);
			*last = *charge;
		}
	}
	return g_array_set_size(*charges, kept);
}

/*
 * At each power of two. If that frees less than half, empty copies of the last charge carry the
 * length past it, or the next few additions would each bring on another sort.
 */
static void make_room(GArray **charges)
{
	const unsigned int full = (*charges)->len;
	struct charge filler;

	if (full < FIRST_SETTLING || full & (full - 1) || charges_settle(charges)->len < full / 2)
		return;

	filler = *array_at(struct charge, *charges, (*charges)->len - 1);
	filler.count = 0;
	filler.amount = 0;
	while ((*charges)->len < full)
		g_array_append_val(*charges, filler);
}

void charges_add(GArray **charges, struct charge charge)
{
	struct charge *last;

	if (!*charges)
		*charges = array_of(struct charge);

	last = (*charges)->len ? array_at(struct charge, *charges, (*charges)->len - 1) : NULL;
	if (last && !charge_compare(last, &charge)) {
		charge_join(last, &charge);
	} else {
		make_room(charges);
		g_array_append_val(*charges, charge);
	}
}

void charges_merge(GArray **charges, const GArray *more)
{
	if (more)
		array_for_each(const struct charge, charge, more)
			charges_add(charges, *charge);
}
