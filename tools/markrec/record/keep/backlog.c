// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "record/keep/backlog.h"

struct watch *watch_ref(struct watch *watch)
{
	if (watch)
		watch->references++;
	return watch;
}

void watch_unref(struct watch *watch)
{
	while (watch && !--watch->references) {
		struct watch *outer = watch->outer;

		g_free(watch);
		watch = outer;
	}
}

void backlog_add(struct backlog *backlog, const struct backlog_entry *entry,
		 const struct perf_event_header *record)
{
	struct backlog_entry *room =
		chunk_queue_append(&backlog->waiting, sizeof(*entry) + record->size);

	*room = *entry;
	memcpy(room + 1, record, record->size);
}

static enum fate fate_of(struct watch *watch, uint64_t now)
{
	enum fate best = FATE_DROP;

	for (; watch && best != FATE_KEEP; watch = watch->outer) {
		if (watch->fate == FATE_UNKNOWN && watch_is_slow(watch, now))
			watch->fate = FATE_KEEP;
		best = MAX(best, watch->fate);
	}
	return best;
}

/* Returns FATE_UNKNOWN only if it may go on waiting. */
static enum fate entry_fate(struct backlog *backlog, const struct backlog_entry *entry,
			    uint64_t now)
{
	enum fate best = FATE_DROP;
	bool is_owned = false;

	for (int i = 0; i < OWNER_COUNT; i++) {
		const enum fate fate = fate_of(entry->owners[i], now);

		is_owned |= entry->owners[i] != NULL;
		best = MAX(best, fate);
	}
	if (best != FATE_UNKNOWN || chunk_queue_size(&backlog->waiting) <= BACKLOG_MAX)
		return is_owned ? best : FATE_KEEP;

	backlog->forced++;
	for (int i = 0; i < OWNER_COUNT; i++)
		for (struct watch *watch = entry->owners[i]; watch; watch = watch->outer)
			watch->fate = watch->fate == FATE_UNKNOWN ? FATE_KEEP : watch->fate;
	return FATE_KEEP;
}

void backlog_release(struct backlog *backlog, uint64_t now)
{
	for (const struct chunk *chunk; (chunk = chunk_queue_oldest(&backlog->waiting));) {
		const struct backlog_entry *entry =
			(const void *)(chunk->bytes + backlog->released);
		const struct perf_event_header *record = (const void *)(entry + 1);
		enum fate fate;

		if (backlog->released == chunk->used) {
			if (backlog->waiting.chunks.length == 1)
				return;
			chunk_queue_drop_oldest(&backlog->waiting);
			backlog->released = 0;
			continue;
		}

		fate = entry_fate(backlog, entry, now);
		if (fate == FATE_UNKNOWN)
			return;
		if (fate == FATE_KEEP)
			backlog->pass(backlog->context, record);
		for (int i = 0; i < OWNER_COUNT; i++)
			watch_unref(entry->owners[i]);
		backlog->released += sizeof(*entry) + record->size;
	}
}
