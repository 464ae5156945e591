// SPDX-License-Identifier: GPL-2.0
/* Lists functions by names that lead back to them. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "symbols/sites/binaries.h"
#include "symbols/sites/lookup.h"

struct listing {
	const char *glob;
	listed_probe_fn take;
	void *context;
};

static int by_name(const void *left, const void *right)
{
	struct definition *const *a = left, *const *b = right;

	return strcmp(definition_name(*a), definition_name(*b));
}

static char *remark_on(struct definition *function, const char *spelled)
{
	if (function->type == STT_GNU_IFUNC)
		return g_strdup("an ifunc, which cannot be probed");
	if (!g_str_has_prefix(spelled, "0x"))
		return g_strdup("");
	if (function->is_old_version)
		return g_strconcat("an older version of ", definition_name(function), NULL);
	return g_strconcat(definition_name(function), function->source ? " in " : NULL,
			   function->source, NULL);
}

/* Clones share a line, as they share a name. */
static void list_namesakes(const struct listing *listing, const GPtrArray *namesakes)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	pointers_for_each(struct definition, function, namesakes) {
		g_autofree char *remark = NULL;
		char *name;

		if (!lookup_glob_matches(function, listing->glob))
			continue;
		name = lookup_spell(function, namesakes);
		if (!g_hash_table_add(seen, name))
			continue;
		remark = remark_on(function, name);
		listing->take(listing->context,
			      &(struct listed_probe){ name, function->binary->label, remark });
	}
}

static void list_binary(const struct listing *listing, struct binary *binary)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_autoptr(GPtrArray) namesakes = g_ptr_array_new();

	array_for_each(struct definition, function, definitions_of_functions(binary))
		if (definition_is_whole(function))
			g_ptr_array_add(functions, function);
	g_ptr_array_sort(functions, by_name);

	pointers_for_each(struct definition, function, functions) {
		if (namesakes->len && by_name(namesakes->pdata, &function)) {
			list_namesakes(listing, namesakes);
			g_ptr_array_set_size(namesakes, 0);
		}
		g_ptr_array_add(namesakes, function);
	}
	list_namesakes(listing, namesakes);
}

int sites_list_functions(struct binaries *binaries, const char *glob, listed_probe_fn take,
			 void *context)
{
	g_autoptr(GPtrArray) selected = binaries_select(binaries, NULL);
	const struct listing listing = { glob, take, context };

	if (!selected)
		return -ENOENT;
	pointers_for_each(struct binary, binary, selected)
		list_binary(&listing, binary);
	binaries_note_unread(binaries);
	return 0;
}
