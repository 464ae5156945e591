/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the begins that never end, and the ends whose begins are missing. As a begin is read,
 * nothing tells a recursion from a mistake; so this runs first, and the tracker then knows.
 */
#ifndef MARKREC_ANALYSIS_REPAIRS_H
#define MARKREC_ANALYSIS_REPAIRS_H

#include "analysis/instance.h"
#include "perfdata/decode.h"

struct repair {
	uint64_t ordinal; /* of a marker, from 1 */
	const struct name *missing; /* a span to begin before it; or NULL: its own never ends */
	enum flaw flaw;
};

struct repairs;

struct repairs *repairs_new(struct intern_table *names);

/* Takes every record. `losses` counts the records so far that tell of lost markers. */
void repairs_update(struct repairs *repairs, const struct record *record, uint64_t losses);

/* Frees it, and returns the struct repair, with the first to apply last. */
GArray *repairs_finish(struct repairs *repairs);

/* Whether the thread that the record names has no past from here on. */
static inline bool record_ends_thread(const struct record *record)
{
	return record->kind == RECORD_EXIT || record->kind == RECORD_FORK ||
	       (record->kind == RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

#endif
