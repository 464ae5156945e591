// SPDX-License-Identifier: GPL-2.0
#include "analysis/value_index.h"
#include "base/hash.h"

#define BUCKETS (1U << 14)

struct value_bucket {
	uint64_t ns;
	uint64_t start;
};

void value_index_add(struct value_index *index, const struct instance *instance)
{
	struct value_bucket *bucket;

	index->buckets = index->buckets ?: g_new0(struct value_bucket, BUCKETS);
	bucket = &index->buckets[hash_number(instance->value) % BUCKETS];
	if (!instance->status && instance_duration(instance) > bucket->ns)
		*bucket = (struct value_bucket){ instance_duration(instance), instance->start };
}

void value_index_release(struct value_index *index)
{
	g_clear_pointer(&index->buckets, g_free);
}

bool value_index_leads_to(const struct value_index *index, uint64_t value, uint64_t start)
{
	return index->buckets && index->buckets[hash_number(value) % BUCKETS].start == start;
}
