// SPDX-License-Identifier: GPL-2.0
#include "record/keep/backlog.h"

/* How late a pending instance may be found to have grown slow. */
#define LOOK_INTERVAL_NS 10000

void backlog_add(struct backlog *backlog, const struct backlog_entry *entry,
		 const struct perf_event_header *record)
{
	struct backlog_entry *room =
		chunk_queue_append(&backlog->waiting, sizeof(*entry) + record->size);

	*room = *entry;
	memcpy(room + 1, record, record->size);
}

static enum decision entry_decision(const struct backlog_entry *entry, uint64_t now)
{
	enum decision best = entry->is_wanted ? DECISION_KEEP : DECISION_DROP;

	for (int role = 0; role < ROLE_COUNT && best != DECISION_KEEP; role++) {
		const struct seen_span *span = entry->spans[role];
		const enum decision decision =
			span ? seen_span_decision(span,
						  role == ROLE_LEFT ?
							  MIN(span->closed_at, entry->serial) :
							  entry->serial,
						  now) :
			       DECISION_DROP;

		best = MAX(best, decision);
	}
	return best;
}

static void release(struct backlog *backlog, uint64_t now, bool keeps_pending)
{
	for (struct chunk *chunk; (chunk = g_queue_peek_head(&backlog->waiting.chunks));) {
		struct backlog_entry *entry = (void *)(chunk->bytes + backlog->released);
		struct perf_event_header *record = (void *)(entry + 1);
		enum decision decision;

		if (backlog->released == chunk->used) {
			if (backlog->waiting.chunks.length == 1)
				return;
			chunk_queue_drop_oldest(&backlog->waiting);
			backlog->released = 0;
			continue;
		}

		decision = entry_decision(entry, now);
		if (decision == DECISION_PENDING) {
			if (!keeps_pending && chunk_queue_size(&backlog->waiting) <= BACKLOG_MAX) {
				backlog->next_look = now + LOOK_INTERVAL_NS;
				return;
			}
			backlog->forced += !keeps_pending;
			for (int role = 0; role < ROLE_COUNT; role++)
				seen_span_keep(entry->spans[role]);
		}
		if (decision != DECISION_DROP)
			excerpt_write(&backlog->excerpt, entry, record, now);
		else if (entry->spans[ROLE_CLOSED])
			excerpt_skip(&backlog->excerpt, entry, record);
		entry_release(entry);
		backlog->released += sizeof(*entry) + record->size;
	}
}

void backlog_release(struct backlog *backlog, uint64_t now)
{
	if (now >= backlog->next_look)
		release(backlog, now, false);
}

void backlog_flush(struct backlog *backlog, uint64_t now)
{
	release(backlog, now, true);
}
