// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/jit.h"

bool jit_is_anon_mapping(const char *mapping)
{
	static const char *const prefixes[] = {
		"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
		"/memfd:", "[heap]",	"[stack",	  "[anon:",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(mapping, prefixes[i]))
			return true;
	return false;
}

/* Overlapping ranges are equal, so a lookup finds any entry that the new entry overlaps. */
static int range_compare(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct symbol *a = left, *b = right;

	if (a->start < b->start)
		return b->start - a->start >= a->size ? -1 : 0;
	return a->start - b->start >= b->size;
}

/* A compiler reuses the memory of code that it has discarded, so the latest entry wins. */
static void entry_add(GTree *entries, struct symbol symbol)
{
	char *name = g_strdup(symbol.name);

	while (g_tree_remove(entries, &symbol))
		continue;
	symbol.name = name;
	g_tree_insert(entries, g_memdup2(&symbol, sizeof(symbol)), name);
}

static gboolean entry_copy(void *symbol, void *name G_GNUC_UNUSED, void *symtab)
{
	symtab_add(symtab, *(const struct symbol *)symbol);
	return FALSE;
}

/* A line is "START SIZE NAME", with the numbers in hexadecimal. */
void jit_load_symbols(int fd, struct symtab *symtab)
{
	g_autoptr(GTree) entries = g_tree_new_full(range_compare, NULL, g_free, g_free);
	FILE *file = fdopen(fd, "r");
	g_autofree char *line = NULL;
	size_t capacity = 0;

	if (!file) {
		close(fd);
		return;
	}
	while (getline(&line, &capacity, file) > 0) {
		struct symbol symbol = {};
		char *rest;

		symbol.start = strtoull(line, &rest, 16);
		symbol.size = strtoull(rest, &rest, 16);
		symbol.name = g_strstrip(rest);
		if (symbol.size && *symbol.name)
			entry_add(entries, symbol);
	}
	g_tree_foreach(entries, entry_copy, symtab);
	fclose(file);
}
