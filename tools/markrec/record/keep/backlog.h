/* SPDX-License-Identifier: GPL-2.0 */
/* Records that wait, in time order, for the decision on the spans that they lie in. */
#ifndef MARKREC_RECORD_KEEP_BACKLOG_H
#define MARKREC_RECORD_KEEP_BACKLOG_H

#include "record/keep/chunk_queue.h"
#include "record/keep/excerpt.h"

#define BACKLOG_MAX (256 << 20)

struct backlog {
	struct excerpt excerpt;
	struct chunk_queue waiting;
	size_t released; /* bytes of the oldest chunk */
	uint64_t next_look; /* a time before which the oldest record is taken to be still pending */
	uint64_t forced; /* instances that were kept only because the backlog was full */
};

/* It takes over the entry's references. */
void backlog_add(struct backlog *backlog, const struct backlog_entry *entry,
		 const struct perf_event_header *record);

/* Writes or drops the oldest records, up to the first whose decision is still pending. */
void backlog_release(struct backlog *backlog, uint64_t now);

/* Keeps every span that a record waits for. */
void backlog_flush(struct backlog *backlog, uint64_t now);

#endif
