/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the begins that never end, and the ends whose begins are missing. As a begin is read,
 * nothing tells a recursion from a mistake; so this runs first, and the tracker then knows.
 */
#ifndef MARKREC_ANALYSIS_FIXUPS_H
#define MARKREC_ANALYSIS_FIXUPS_H

#include "analysis/instance.h"
#include "perfdata/decode.h"

struct fixup {
	uint64_t ordinal; /* of a marker, from 1 */
	const struct name *missing; /* a span to begin before it; or NULL: its own never ends */
	enum span_status status;
};

struct fixups;

struct fixups *fixups_new(struct intern_table *names);

/* Takes every record. `losses` counts the records so far that tell of lost markers. */
void fixups_update(struct fixups *fixups, const struct record *record, uint64_t losses);

/* Frees it, and returns the struct fixup, with the first to apply last. */
GArray *fixups_finish(struct fixups *fixups);

/* Whether the thread that the record names has no past from here on. */
static inline bool record_ends_thread(const struct record *record)
{
	return record->kind == RECORD_EXIT || record->kind == RECORD_FORK ||
	       (record->kind == RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

#endif
