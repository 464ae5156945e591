/* SPDX-License-Identifier: GPL-2.0 */
/* Records that wait, in time order, for the decision on the spans that they lie in. */
#ifndef MARKREC_RECORD_KEEP_BACKLOG_H
#define MARKREC_RECORD_KEEP_BACKLOG_H

#include "record/keep/bystanders.h"
#include "record/keep/chunk_queue.h"

#define BACKLOG_MAX (256 << 20)
#define HISTORY_MAX (32 << 20)

struct backlog {
	struct excerpt excerpt;
	struct bystanders bystanders;
	/* A complete span covers the past, so records wait this long, up to HISTORY_MAX of them. */
	uint64_t history_ns;
	struct chunk_queue waiting;
	size_t released; /* bytes of the oldest chunk */
	uint64_t next_look; /* a time before which the oldest record is taken to be still pending */
	uint64_t forced; /* instances that were kept only because the backlog was full */
};

void backlog_init(struct backlog *backlog, struct header *header, record_fn pass, void *context);
void backlog_destroy(struct backlog *backlog);

/* Takes every record, and takes over the entry's references. */
void backlog_add(struct backlog *backlog, const struct backlog_entry *entry,
		 const struct perf_event_header *record);

/* Writes or drops the oldest records, up to the first whose decision is still pending. */
void backlog_release(struct backlog *backlog, uint64_t now);

/* The same while no records come. No complete span can end before the time `idle_until`. */
void backlog_release_idle(struct backlog *backlog, uint64_t now, uint64_t idle_until);

/* Keeps every span that a record waits for. */
void backlog_flush(struct backlog *backlog, uint64_t now);

#endif
