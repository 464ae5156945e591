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
	return g_str_has_prefix(spelled, "0x") ? definition_describe(function) : g_strdup("");
}

/* Clones share a line, as they share a name. */
static void list_namesakes(const struct listing *listing, const GPtrArray *namesakes)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_auto(GStrv) names = NULL;

	for (unsigned int i = 0; i < namesakes->len; i++) {
		struct definition *function = namesakes->pdata[i];
		g_autofree char *remark = NULL;

		if (!lookup_glob_matches(function, listing->glob))
			continue;
		names = names ?: lookup_spell(namesakes);
		if (!g_hash_table_add(seen, names[i]))
			continue;
		remark = remark_on(function, names[i]);
		listing->take(listing->context,
			      &(struct listed_probe){ names[i], function->binary->label, remark });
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
	g_autoptr(GPtrArray) selected = binaries_select(binaries, NULL, definitions_read);
	const struct listing listing = { glob, take, context };

	if (!selected)
		return -ENOENT;
	pointers_for_each(struct binary, binary, selected)
		list_binary(&listing, binary);
	binaries_note_unread(binaries);
	return 0;
}
