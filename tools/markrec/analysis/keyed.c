// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <string.h>

#include "analysis/keyed.h"

static guint key_hash(const void *data)
{
	const struct key *key = data;
	uint64_t hash = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(key->part); i++)
		hash = (hash + (uintptr_t)key->part[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return (guint)(hash >> 32);
}

static gboolean key_equal(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct key));
}

void keyed_init(struct keyed *keyed, size_t size, GDestroyNotify destroy)
{
	*keyed = (struct keyed){
		.index = g_hash_table_new(key_hash, key_equal),
		.all = g_ptr_array_new_with_free_func(destroy),
		.size = size,
	};
}

void keyed_release(struct keyed *keyed)
{
	g_clear_pointer(&keyed->index, g_hash_table_unref);
	g_clear_pointer(&keyed->all, g_ptr_array_unref);
}

void *keyed_find(const struct keyed *keyed, struct key key)
{
	return g_hash_table_lookup(keyed->index, &key);
}

static struct key *make(struct keyed *keyed, struct key key)
{
	struct key *item = g_malloc0(keyed->size);

	*item = key;
	g_hash_table_add(keyed->index, item);
	g_ptr_array_add(keyed->all, item);
	return item;
}

void *keyed_get(struct keyed *keyed, struct key key)
{
	struct key **recent = &keyed->recent[key_hash(&key) / (UINT_MAX / KEYED_RECENT + 1)];

	if (!*recent || !key_equal(*recent, &key))
		*recent = keyed_find(keyed, key) ?: make(keyed, key);
	return *recent;
}
