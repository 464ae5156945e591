// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>

#include "base/intern.h"

#define RECENT 256

struct intern_table {
	GHashTable *index;
	GPtrArray *all;
	/* A cache in front of the hash table, since most lookups are of a few names. */
	const struct name *recent[RECENT];
};

static guint name_hash(const void *key)
{
	const struct name *name = key;
	guint hash = name->len;

	for (uint32_t i = 0; i < name->len; i++)
		hash = hash * 257 + (unsigned char)name->text[i];
	return hash;
}

static gboolean name_equal(const void *left, const void *right)
{
	const struct name *other = right;

	return name_is(left, other->text, other->len);
}

struct intern_table *intern_table_new(void)
{
	struct intern_table *names = g_new0(struct intern_table, 1);

	names->index = g_hash_table_new(name_hash, name_equal);
	names->all = g_ptr_array_new_with_free_func(g_free);
	return names;
}

void intern_table_free(struct intern_table *names)
{
	g_hash_table_unref(names->index);
	g_ptr_array_unref(names->all);
	g_free(names);
}

const struct name *intern_find(const struct intern_table *names, const char *text, size_t len)
{
	return g_hash_table_lookup(names->index, &(struct name){ text, (uint32_t)len, 0 });
}

static const struct name *add(struct intern_table *names, const char *text, size_t len)
{
	struct name *name = g_malloc0(sizeof(*name) + len + 1);

	*name = (struct name){ memcpy(name + 1, text, len), (uint32_t)len, names->all->len };
	g_hash_table_add(names->index, name);
	g_ptr_array_add(names->all, name);
	return name;
}

const struct name *intern_text(struct intern_table *names, const char *text, size_t len)
{
	const uint8_t *bytes = (const uint8_t *)text;
	const struct name **recent =
		&names->recent[len ? (len + bytes[0] * 7UL + bytes[len - 1] * 31UL) % RECENT : 0];

	if (!*recent || !name_is(*recent, text, len))
		*recent = intern_find(names, text, len) ?: add(names, text, len);
	return *recent;
}

const GPtrArray *intern_table_all(const struct intern_table *names)
{
	return names->all;
}

const struct name *intern_number(struct intern_table *names, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];

	return intern_text(names, digits, (size_t)sprintf(digits, "%" PRIu64, number));
}
