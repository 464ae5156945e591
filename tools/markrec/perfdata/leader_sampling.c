// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/hash.h"
#include "perfdata/leader_sampling.h"

/* An inherited event has a total for each thread. For any other event, tid is 0. */
struct total {
	uint64_t id;
	uint32_t tid;
	uint64_t count;
};

struct leader_sampling {
	struct decoder *decoder;
	GHashTable *totals; /* a set of struct total */
	struct record leader;
	uint64_t next; /* of the leader's counts */
	uint64_t unknown_ids;
};

static guint total_hash(const void *key)
{
	const struct total *total = key;

	return hash_number(total->id + ((uint64_t)total->tid << 32));
}

static gboolean total_equal(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	return a->id == b->id && a->tid == b->tid;
}

struct leader_sampling *leader_sampling_new(const struct header *header, struct decoder *decoder)
{
	bool is_needed = false;
	struct leader_sampling *groups;

	pointers_for_each(const struct event, event, header->events)
		is_needed |= event_reads_counts(event);
	if (!is_needed)
		return NULL;

	groups = g_new0(struct leader_sampling, 1);
	groups->decoder = decoder;
	groups->totals = g_hash_table_new_full(total_hash, total_equal, g_free, NULL);
	return groups;
}

void leader_sampling_free(struct leader_sampling *groups)
{
	if (groups)
		g_hash_table_unref(groups->totals);
	g_free(groups);
}

bool leader_sampling_take(struct leader_sampling *groups, const struct record *record)
{
	if ((record->kind != RECORD_SAMPLE && record->kind != RECORD_MARKER) ||
	    !event_reads_counts(record->event))
		return false;

	groups->leader = *record;
	groups->next = 0;
	return record->kind == RECORD_SAMPLE;
}

static uint64_t count_delta(struct leader_sampling *groups, struct total now)
{
	struct total *total = g_hash_table_lookup(groups->totals, &now);
	const uint64_t before = total ? total->count : 0;

	if (total)
		total->count = now.count;
	else
		g_hash_table_add(groups->totals, g_memdup2(&now, sizeof(now)));
	return now.count - MIN(before, now.count);
}

static struct total total_at(const struct record *leader, uint64_t index)
{
	const uint8_t *entry = leader->counts.first + index * leader->counts.step;
	struct total total = { .tid = leader->event->attr.inherit ? leader->tid : 0 };

	memcpy(&total.count, entry, sizeof(total.count));
	memcpy(&total.id, entry + leader->counts.id_at, sizeof(total.id));
	return total;
}

/* The raw data belongs to the leader, and the registers follow the leader's mask. */
static void attribute_to_member(struct record *record, const struct event *member)
{
	if (member->attr.sample_regs_user != record->event->attr.sample_regs_user)
		record->user.registers = NULL;
	record->kind = RECORD_SAMPLE;
	record->event = member;
	record->raw_size = 0;
}

bool leader_sampling_next(struct leader_sampling *groups, struct record *record)
{
	const struct record *leader = &groups->leader;

	while (groups->next < leader->counts.size) {
		const struct total total = total_at(leader, groups->next++);
		const struct event *event = decoder_event(groups->decoder, total.id);
		const uint64_t period = event ? count_delta(groups, total) : 0;

		groups->unknown_ids += !event;
		/* A marker has been passed on already, whatever its count says. */
		if (!period || (event == leader->event && leader->kind == RECORD_MARKER))
			continue;

		*record = *leader;
		record->period = period;
		if (event != leader->event)
			attribute_to_member(record, event);
		return true;
	}
	return false;
}

uint64_t leader_sampling_unknown(const struct leader_sampling *groups)
{
	return groups ? groups->unknown_ids : 0;
}
