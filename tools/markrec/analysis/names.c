// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>

#include "analysis/names.h"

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

GHashTable *names_new(void)
{
	return g_hash_table_new_full(name_hash, name_equal, g_free, NULL);
}

const struct name *names_get(GHashTable *names, const char *text, size_t len)
{
	const struct name wanted = { text, (uint32_t)len, 0 };
	struct name *name = g_hash_table_lookup(names, &wanted);

	if (name)
		return name;

	name = g_malloc0(sizeof(*name) + len + 1);
	*name = (struct name){ memcpy(name + 1, text, len), wanted.len, g_hash_table_size(names) };
	g_hash_table_add(names, name);
	return name;
}

const struct name *names_get_number(GHashTable *names, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];

	return names_get(names, digits, (size_t)sprintf(digits, "%" PRIu64, number));
}
