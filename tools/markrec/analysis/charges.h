/* SPDX-License-Identifier: GPL-2.0 */
/* What happened inside a span, added up by what it was. A NULL GArray holds no charges. */
#ifndef MARKREC_ANALYSIS_CHARGES_H
#define MARKREC_ANALYSIS_CHARGES_H

#include <glib.h>
#include <stdint.h>

enum charge_kind {
	CHARGE_SAMPLE, /* what: a struct stack. The amount is in the event's own units */
	CHARGE_WAIT, /* what: a struct stack or NULL. where: the innermost span's name. In ns */
	CHARGE_CHILD, /* what: a nested span's name. In ns */
	CHARGE_LABEL, /* what: its text. where: its key */
	CHARGE_MAGNITUDE, /* what: a numeric label's width in bits. where: its key */
	CHARGE_MARK, /* what: a plain marker's pattern */
};

struct charge {
	enum charge_kind kind;
	const void *what;
	const void *where;
	uint64_t count;
	uint64_t amount;
};

/* Equal charges are joined from time to time, so memory follows the number of different ones. */
void charges_add(GArray **charges, struct charge charge);
void charges_merge(GArray **charges, const GArray *more);

/* Leaves one of each. It returns them, never NULL. */
const GArray *charges_settle(GArray **charges);

static inline void charges_clear(GArray **charges)
{
	g_clear_pointer(charges, g_array_unref);
}

#endif
