// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/hash.h"
#include "perfdata/leader_sampling.h"

/* An inherited event counts for each thread apart. Any other has 0 for its tid. */
struct total {
	uint64_t id;
	uint32_t tid;
	uint64_t count;
};

struct groups {
	struct decoder *decoder;
	GHashTable *totals; /* a set of struct total */
	struct record leader;
	uint64_t next; /* of the leader's counts */
	uint64_t strays;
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

struct groups *groups_new(const struct header *header, struct decoder *decoder)
{
	bool is_needed = false;
	struct groups *groups;

	pointers_for_each(const struct event, event, header->events)
		is_needed |= event_reads_counts(event);
	if (!is_needed)
		return NULL;

	groups = g_new0(struct groups, 1);
	groups->decoder = decoder;
	groups->totals = g_hash_table_new_full(total_hash, total_equal, g_free, NULL);
	return groups;
}

void groups_free(struct groups *groups)
{
	if (groups)
		g_hash_table_unref(groups->totals);
	g_free(groups);
}

bool groups_take(struct groups *groups, const struct record *record)
{
	if ((record->kind != RECORD_SAMPLE && record->kind != RECORD_MARKER) ||
	    !event_reads_counts(record->event))
		return false;

	groups->leader = *record;
	groups->next = 0;
	return record->kind == RECORD_SAMPLE;
}

static uint64_t growth(struct groups *groups, struct total now)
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

/* The raw data is the leader's alone, and so is the choice of registers. */
static void give_to_member(struct record *record, const struct event *member)
{
	if (member->attr.sample_regs_user != record->event->attr.sample_regs_user)
		record->user.registers = NULL;
	record->kind = RECORD_SAMPLE;
	record->event = member;
	record->raw_size = 0;
}

bool groups_next(struct groups *groups, struct record *record)
{
	const struct record *leader = &groups->leader;

	while (groups->next < leader->counts.size) {
		const struct total total = total_at(leader, groups->next++);
		const struct event *event = decoder_event(groups->decoder, total.id);
		const uint64_t period = event ? growth(groups, total) : 0;

		groups->strays += !event;
		/* A marker has been passed on already, whatever its count says. */
		if (!period || (event == leader->event && leader->kind == RECORD_MARKER))
			continue;

		*record = *leader;
		record->period = period;
		if (event != leader->event)
			give_to_member(record, event);
		return true;
	}
	return false;
}

uint64_t groups_strays(const struct groups *groups)
{
	return groups ? groups->strays : 0;
}
