// SPDX-License-Identifier: GPL-2.0
#include "analysis/group_keys.h"

struct group_keys {
	struct intern_table *names;
	GPtrArray *keys;
	const struct name *value_key;
	GHashTable *parts; /* a group -> its text for each key, or NULL where it has none */
	const struct name **draft; /* the parts of the group that is being made */
	GString *text;
};

struct group_keys *group_keys_new(struct intern_table *names, GPtrArray *list)
{
	struct group_keys *keys = g_new(struct group_keys, 1);

	*keys = (struct group_keys){
		.names = names,
		.keys = g_ptr_array_ref(list),
		.value_key = intern_string(names, GROUP_BY_VALUE),
		.parts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.draft = g_new(const struct name *, list->len),
		.text = g_string_new(NULL),
	};
	return keys;
}

void group_keys_free(struct group_keys *keys)
{
	g_ptr_array_unref(keys->keys);
	g_hash_table_unref(keys->parts);
	g_free(keys->draft);
	g_string_free(keys->text, TRUE);
	g_free(keys);
}

bool group_keys_has_label(const struct group_keys *keys, const struct name *key)
{
	return key != keys->value_key && g_ptr_array_find(keys->keys, key, NULL);
}

/* A text with a space or a quote is quoted, so that different parts never give the same name. */
static void append_part(GString *text, const struct name *key, const struct name *part)
{
	const bool is_quoted =
		memchr(part->text, ' ', part->len) || memchr(part->text, '"', part->len);

	g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", key->text,
			       is_quoted ? "\"" : "");
	for (uint32_t i = 0; i < part->len; i++) {
		if (part->text[i] == '"')
			g_string_append_c(text, '"');
		g_string_append_c(text, part->text[i]);
	}
	g_string_append(text, is_quoted ? "\"" : "");
}

static void draft_start(struct group_keys *keys, const struct name *group)
{
	const struct name *const *parts = g_hash_table_lookup(keys->parts, group);

	for (unsigned int i = 0; i < keys->keys->len; i++)
		keys->draft[i] = parts ? parts[i] : NULL;
}

static const struct name *draft_finish(struct group_keys *keys)
{
	const struct name *group;

	g_string_truncate(keys->text, 0);
	for (unsigned int i = 0; i < keys->keys->len; i++)
		if (keys->draft[i])
			append_part(keys->text, g_ptr_array_index(keys->keys, i), keys->draft[i]);
	if (!keys->text->len)
		return NULL;

	group = intern_text(keys->names, keys->text->str, keys->text->len);
	if (!g_hash_table_contains(keys->parts, group))
		g_hash_table_insert(keys->parts, (void *)group,
				    g_memdup2(keys->draft, keys->keys->len * sizeof(void *)));
	return group;
}

const struct name *group_with_value(struct group_keys *keys, const struct name *group,
				    uint64_t value)
{
	unsigned int index;

	if (!g_ptr_array_find(keys->keys, keys->value_key, &index))
		return group;
	draft_start(keys, group);
	keys->draft[index] = intern_number(keys->names, value);
	return draft_finish(keys);
}

const struct name *group_with_label(struct group_keys *keys, const struct name *group,
				    struct label label)
{
	unsigned int index;

	if (label.key == keys->value_key || !g_ptr_array_find(keys->keys, label.key, &index))
		return group;
	draft_start(keys, group);
	keys->draft[index] = label.text;
	return draft_finish(keys);
}

const struct name *group_with_group(struct group_keys *keys, const struct name *group,
				    const struct name *over)
{
	const struct name *const *parts = g_hash_table_lookup(keys->parts, over);

	draft_start(keys, group);
	for (unsigned int i = 0; parts && i < keys->keys->len; i++)
		keys->draft[i] = parts[i] ?: keys->draft[i];
	return draft_finish(keys);
}
