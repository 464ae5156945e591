// SPDX-License-Identifier: GPL-2.0
#include "record/keep/backlog.h"

/* How late a pending instance may be found to have grown slow. */
#define LOOK_INTERVAL_NS 10000

void backlog_init(struct backlog *backlog, struct header *header, record_fn pass, void *context)
{
	*backlog = (struct backlog){};
	excerpt_init(&backlog->excerpt, header, pass, context);
	bystanders_init(&backlog->bystanders, &backlog->excerpt);
}

void backlog_destroy(struct backlog *backlog)
{
	chunk_queue_release(&backlog->waiting);
	bystanders_release(&backlog->bystanders);
	excerpt_release(&backlog->excerpt);
}

static bool is_empty(const struct backlog *backlog)
{
	const struct chunk *oldest = chunk_queue_oldest(&backlog->waiting);

	return !oldest ||
	       (backlog->waiting.chunks.length == 1 && backlog->released == oldest->used);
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

void backlog_add(struct backlog *backlog, const struct backlog_entry *entry,
		 const struct perf_event_header *record)
{
	struct backlog_entry *room;

	if (!backlog->history_ns && is_empty(backlog) &&
	    entry_decision(entry, entry->time) == DECISION_DROP &&
	    !kept_waits_cover(&backlog->bystanders.waits, entry)) {
		bystanders_drop(&backlog->bystanders, entry, record);
		entry_release(entry);
		return;
	}
	room = chunk_queue_append(&backlog->waiting, sizeof(*entry) + entry->size);
	*room = *entry;
	memcpy(room + 1, record, entry->size);
}

/* Keeps a pending span if the backlog is flushed or full. Otherwise returns false. */
static bool must_decide(struct backlog *backlog, bool is_flush)
{
	if (!is_flush && chunk_queue_size(&backlog->waiting) <= BACKLOG_MAX)
		return false;
	backlog->forced += !is_flush;
	return true;
}

/* Returns false if the entry must wait on. */
static bool release_entry(struct backlog *backlog, struct backlog_entry *entry, uint64_t now,
			  bool is_flush)
{
	struct kept_waits *waits = &backlog->bystanders.waits;
	const struct seen_span *pending;
	enum decision decision;

	while (waits->next_complete <= entry->time &&
	       (pending = kept_waits_advance(waits, entry->time, now))) {
		if (!must_decide(backlog, is_flush))
			return false;
		seen_span_keep(pending);
	}

	decision = entry_decision(entry, now);
	if (decision == DECISION_PENDING) {
		if (!must_decide(backlog, is_flush))
			return false;
		for (int role = 0; role < ROLE_COUNT; role++)
			seen_span_keep(entry->spans[role]);
	}
	bystanders_take(&backlog->bystanders, entry, (void *)(entry + 1), decision != DECISION_DROP,
			now);
	entry_release(entry);
	return true;
}

/* Records that are newer than the time `old` are history. */
static void release(struct backlog *backlog, uint64_t now, uint64_t old, bool is_flush)
{
	for (struct chunk *chunk; (chunk = g_queue_peek_head(&backlog->waiting.chunks));) {
		struct backlog_entry *entry = (void *)(chunk->bytes + backlog->released);

		if (backlog->released == chunk->used) {
			if (backlog->waiting.chunks.length == 1)
				return;
			chunk_queue_drop_oldest(&backlog->waiting);
			backlog->released = 0;
			continue;
		}

		if ((entry->time > old && chunk_queue_size(&backlog->waiting) <= HISTORY_MAX) ||
		    !release_entry(backlog, entry, now, is_flush)) {
			backlog->next_look = now + LOOK_INTERVAL_NS;
			return;
		}
		backlog->released += sizeof(*entry) + entry->size;
	}
}

void backlog_release(struct backlog *backlog, uint64_t now)
{
	if (now >= backlog->next_look)
		release(backlog, now, now - MIN(now, backlog->history_ns), false);
}

void backlog_release_idle(struct backlog *backlog, uint64_t now, uint64_t idle_until)
{
	release(backlog, now, idle_until - MIN(idle_until, backlog->history_ns), false);
}

void backlog_flush(struct backlog *backlog, uint64_t now)
{
	release(backlog, now, UINT64_MAX, true);
}
