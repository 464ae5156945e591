// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "record/perf/duplicates.h"

/* No thread has it. */
#define ECHO_TID UINT32_MAX

struct claim {
	struct sighting first;
	uint64_t digest;
};

struct duplicates {
	GHashTable *threads; /* tid -> an array of struct claim */
	/* uint32_t. Records from before an exit can be in a ring that this pass has already read. */
	GArray *exited_now;
	GArray *exited_before;
};

static void claims_free(void *claims)
{
	g_array_unref(claims);
}

struct duplicates *duplicates_new(void)
{
	struct duplicates *duplicates = g_new(struct duplicates, 1);

	duplicates->threads = g_hash_table_new_full(NULL, NULL, NULL, claims_free);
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

static struct claim *claim_get(struct duplicates *duplicates, const struct sighting *sighting)
{
	GArray *claims = g_hash_table_lookup(duplicates->threads, GUINT_TO_POINTER(sighting->tid));

	if (!claims) {
		claims = array_of(struct claim);
		g_hash_table_insert(duplicates->threads, GUINT_TO_POINTER(sighting->tid), claims);
	}
	array_for_each(struct claim, claim, claims)
		if (claim->first.source == sighting->source && claim->first.ring == sighting->ring)
			return claim;

	g_array_append_vals(claims, &(struct claim){ .first = *sighting }, 1);
	return array_at(struct claim, claims, claims->len - 1);
}

bool duplicates_check(struct duplicates *duplicates, const struct sighting *sighting)
{
	return claim_get(duplicates, sighting)->first.id != sighting->id;
}

bool duplicates_check_echo(struct duplicates *duplicates, struct sighting sighting, const void *raw,
			   size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(raw, size);
	const uint64_t digest = (uint64_t)sighting.tid << 32 | g_bytes_hash(bytes);
	struct claim *last;

	sighting.tid = ECHO_TID;
	last = claim_get(duplicates, &sighting);
	if (last->digest == digest && last->first.id != sighting.id)
		return true;

	*last = (struct claim){ sighting, digest };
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
