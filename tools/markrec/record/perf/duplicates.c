// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "record/perf/duplicates.h"

/* No thread has this tid. */
#define ANY_TID UINT32_MAX

struct winner {
	struct record_key first;
	uint64_t digest;
};

struct duplicates {
	GHashTable *threads; /* tid -> an array of struct winner */
	/* uint32_t. Records from before an exit can be in a ring that this pass has already read. */
	GArray *exited_now;
	GArray *exited_before;
};

static void winners_free(void *winners)
{
	g_array_unref(winners);
}

struct duplicates *duplicates_new(void)
{
	struct duplicates *duplicates = g_new(struct duplicates, 1);

	duplicates->threads = g_hash_table_new_full(NULL, NULL, NULL, winners_free);
	duplicates->exited_now = array_of(uint32_t);
	duplicates->exited_before = array_of(uint32_t);
	return duplicates;
}

void duplicates_free(struct duplicates *duplicates)
{
	if (!duplicates)
		return;

	g_hash_table_unref(duplicates->threads);
	g_array_unref(duplicates->exited_now);
	g_array_unref(duplicates->exited_before);
	g_free(duplicates);
}

static struct winner *winner_get(struct duplicates *duplicates, const struct record_key *key)
{
	GArray *winners = g_hash_table_lookup(duplicates->threads, GUINT_TO_POINTER(key->tid));

	if (!winners) {
		winners = array_of(struct winner);
		g_hash_table_insert(duplicates->threads, GUINT_TO_POINTER(key->tid), winners);
	}
	array_for_each(struct winner, winner, winners)
		if (winner->first.evsel == key->evsel && winner->first.ring == key->ring)
			return winner;

	g_array_append_vals(winners, &(struct winner){ .first = *key }, 1);
	return array_at(struct winner, winners, winners->len - 1);
}

bool duplicates_check(struct duplicates *duplicates, const struct record_key *key)
{
	return winner_get(duplicates, key)->first.id != key->id;
}

bool duplicates_check_tracepoint(struct duplicates *duplicates, struct record_key key,
				 const void *raw, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(raw, size);
	const uint64_t digest = (uint64_t)key.tid << 32 | g_bytes_hash(bytes);
	struct winner *last;

	key.tid = ANY_TID;
	last = winner_get(duplicates, &key);
	if (last->digest == digest && last->first.id != key.id)
		return true;

	*last = (struct winner){ key, digest };
	return false;
}

void duplicates_see_exit(struct duplicates *duplicates, uint32_t tid)
{
	g_array_append_val(duplicates->exited_now, tid);
}

void duplicates_end_pass(struct duplicates *duplicates)
{
	GArray *due = duplicates->exited_before;

	array_for_each(const uint32_t, tid, due)
		g_hash_table_remove(duplicates->threads, GUINT_TO_POINTER(*tid));
	duplicates->exited_before = duplicates->exited_now;
	duplicates->exited_now = g_array_set_size(due, 0);
}
