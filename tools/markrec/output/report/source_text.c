// SPDX-License-Identifier: GPL-2.0
#include "output/report/source_text.h"

static const char *source_file(const struct function *function)
{
	if (!function || !function->source || !function->source->line)
		return NULL;
	return source_function_file(function->source);
}

void source_add_columns(struct table *table)
{
	static const struct column columns[] = {
		{ .key = "source_file" },
		{ .key = "source_line" },
		{},
	};

	table_add_columns(table, columns);
}

void source_put(struct table *table, const struct function *function)
{
	const char *file = source_file(function);

	if (!file)
		return;
	table_string(table, "source_file", file);
	table_u64(table, "source_line", CELL_ID, function->source->line);
}

void source_put_after(struct table *table, const char *key, const char *text,
		      const struct function *function)
{
	const char *file = source_file(function);
	g_autofree char *base = file ? g_path_get_basename(file) : NULL;

	if (base)
		table_printf(table, key, "%s (%s:%u)", text, base, function->source->line);
}
