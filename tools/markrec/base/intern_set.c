// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <string.h>

#include "base/intern_set.h"

static guint key_hash(const void *data)
{
	const struct key *key = data;
	uint64_t hash = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(key->field); i++)
		hash = (hash + (uintptr_t)key->field[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return (guint)(hash >> 32);
}

static gboolean key_equal(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct key));
}

void intern_set_init(struct intern_set *set, size_t size, GDestroyNotify destroy)
{
	*set = (struct intern_set){
		.index = g_hash_table_new(key_hash, key_equal),
		.all = g_ptr_array_new_with_free_func(destroy),
		.size = size,
	};
}

void intern_set_release(struct intern_set *set)
{
	g_clear_pointer(&set->index, g_hash_table_unref);
	g_clear_pointer(&set->all, g_ptr_array_unref);
}

void *intern_set_find(const struct intern_set *set, struct key key)
{
	return g_hash_table_lookup(set->index, &key);
}

static struct key *create(struct intern_set *set, struct key key)
{
	struct key *item = g_malloc0(set->size);

	*item = key;
	g_hash_table_add(set->index, item);
	g_ptr_array_add(set->all, item);
	return item;
}

void *intern_set_get(struct intern_set *set, struct key key)
{
	struct key **recent = &set->recent[key_hash(&key) / (UINT_MAX / INTERN_SET_RECENT + 1)];

	if (!*recent || !key_equal(*recent, &key))
		*recent = intern_set_find(set, key) ?: create(set, key);
	return *recent;
}
