// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <string.h>

#include "symbols/jit_functions.h"

struct jit_function {
	struct source_function function;
	struct source_frame frame;
};

struct jit_functions {
	GHashTable *by_name; /* owns its names, and each struct jit_function */
	GHashTable *by_symbol; /* by the name's address, since every frame of a sample asks */
};

struct jit_functions *jit_functions_new(void)
{
	struct jit_functions *functions = g_new(struct jit_functions, 1);

	functions->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	functions->by_symbol = g_hash_table_new(NULL, NULL);
	return functions;
}

void jit_functions_free(struct jit_functions *functions)
{
	if (!functions)
		return;

	g_hash_table_unref(functions->by_symbol);
	g_hash_table_unref(functions->by_name);
	g_free(functions);
}

/* V8 marks a name with the tier that compiled it, as in "JS:*parse". */
static char *name_without_tier(const char *name)
{
	const char *colon = strchr(name, ':');

	if (!colon || !(g_str_has_prefix(name, "JS:") || g_str_has_prefix(name, "LazyCompile:") ||
			g_str_has_prefix(name, "Function:")))
		return g_strdup(name);
	return g_strdup_printf("%.*s:%s", (int)(colon - name), name,
			       colon + 1 + strspn(colon + 1, "~^+*'"));
}

static struct jit_function *function_get(struct jit_functions *functions, const char *symbol)
{
	g_autofree char *name = name_without_tier(symbol);
	struct jit_function *known = g_hash_table_lookup(functions->by_name, name);

	if (!known) {
		known = g_new(struct jit_function, 1);
		*known =
			(struct jit_function){ { .name = name }, { .function = &known->function } };
		g_hash_table_insert(functions->by_name, g_steal_pointer(&name), known);
	}
	return known;
}

const struct source_frame *jit_functions_frame(struct jit_functions *functions, const char *symbol)
{
	struct jit_function *known = g_hash_table_lookup(functions->by_symbol, symbol);

	if (!known) {
		known = function_get(functions, symbol);
		g_hash_table_insert(functions->by_symbol, (char *)symbol, known);
	}
	return &known->frame;
}
