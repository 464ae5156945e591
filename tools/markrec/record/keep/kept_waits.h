/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The times at which a kept instance waits, when the other threads' records show what it waits for.
 * It waits while its thread is off-CPU, while it is suspended, while it is async and no thread works
 * on it, and for the whole of a complete span.
 * Times here are those of the records that leave the backlog.
 */
#ifndef MARKREC_RECORD_KEEP_KEPT_WAITS_H
#define MARKREC_RECORD_KEEP_KEPT_WAITS_H

#include "record/keep/excerpt.h"

struct kept_wait;

struct kept_waits {
	GQueue open; /* struct kept_wait, oldest first */
	GSequence *complete; /* the complete spans that are still to come, by their starts */
	uint64_t next_complete; /* the first of those starts, or UINT64_MAX */
	uint64_t since; /* the start of the latest run of waits */
	uint64_t until; /* the waits that have ended cover the records up to this time */
	uint64_t last_dropped; /* the time of the newest record that no wait covered */
	uint64_t cut_short; /* complete spans that began before that record */
};

void kept_waits_init(struct kept_waits *waits);
void kept_waits_release(struct kept_waits *waits);

/* *handle is not NULL from a wait's begin until it ends, or has grown too long to follow. */
void kept_waits_begin(struct kept_waits *waits, struct kept_wait **handle, uint64_t time);
void kept_waits_end(struct kept_waits *waits, struct kept_wait **handle,
		    const struct backlog_entry *entry);

/* Takes each kept marker, to follow which async spans have no thread. */
void kept_waits_see_marker(struct kept_waits *waits, const struct backlog_entry *entry);

/* Takes a complete span as its marker enters the backlog, which is after the time that it covers. */
void kept_waits_add_complete(struct kept_waits *waits, struct seen_span *span, uint64_t end);

/* Applies the complete spans that have begun by that time. Returns one that is pending, or NULL. */
struct seen_span *kept_waits_advance(struct kept_waits *waits, uint64_t time, uint64_t now);

bool kept_waits_has_open(struct kept_waits *waits, const struct backlog_entry *entry);

static inline bool kept_waits_cover(struct kept_waits *waits, const struct backlog_entry *entry)
{
	return entry->time <= waits->until ||
	       (waits->open.head && kept_waits_has_open(waits, entry));
}

#endif
