// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "output/table/table.h"

struct table *table_new(const char *name)
{
	struct table *table = g_new0(struct table, 1);

	table->name = name;
	table->columns = array_of(struct column);
	table->cells = array_of(struct cell);
	table->texts = g_string_chunk_new(16 << 10);
	return table;
}

void table_free(void *data)
{
	struct table *table = data;

	g_array_unref(table->columns);
	g_array_unref(table->cells);
	g_string_chunk_free(table->texts);
	g_free(table);
}

void table_add_column(struct table *table, const char *key, const char *title, enum panel panel)
{
	const struct column column = { .key = key, .title = title, .panel = panel };

	g_array_append_val(table->columns, column);
}

void table_add_columns(struct table *table, const struct column *columns)
{
	for (; columns->key; columns++)
		g_array_append_vals(table->columns, columns, 1);
}

void table_add_row(struct table *table)
{
	const unsigned int used = table->cells->len;

	g_array_set_size(table->cells, used + table->columns->len);
	table->row = array_at(struct cell, table->cells, used);
	table->next = 0;
}

void table_clear_rows(struct table *table)
{
	g_array_set_size(table->cells, 0);
	g_string_chunk_clear(table->texts);
}

/*
 * The search starts at the column after the last one set, so a view that goes from left to right
 * pays one comparison of pointers. That also keeps two columns with one key apart: a counter may
 * have any name.
 */
static struct cell *cell_for(struct table *table, const char *key)
{
	for (unsigned int left = table->columns->len; left; left--) {
		const unsigned int at = table->next < table->columns->len ? table->next : 0;
		const char *candidate = table_column(table, at)->key;

		table->next = at + 1;
		if (G_LIKELY(candidate == key) || !strcmp(candidate, key))
			return &table->row[at];
	}
	g_error("table %s has no column %s", table->name, key);
}

void table_u64(struct table *table, const char *key, enum cell_kind kind, uint64_t u64)
{
	*cell_for(table, key) = (struct cell){ .kind = kind, .u64 = u64 };
}

void table_s64(struct table *table, const char *key, enum cell_kind kind, int64_t s64)
{
	*cell_for(table, key) = (struct cell){ .kind = kind, .s64 = s64 };
}

void table_real(struct table *table, const char *key, enum cell_kind kind, double real)
{
	*cell_for(table, key) = (struct cell){ .kind = kind, .real = real };
}

void table_text(struct table *table, const char *key, const char *text, size_t len)
{
	struct cell *cell = cell_for(table, key);

	if (text) {
		text = g_string_chunk_insert_len(table->texts, text, (gssize)len);
		*cell = (struct cell){ .kind = CELL_TEXT, .len = (uint32_t)len, .text = text };
	}
}

void table_string(struct table *table, const char *key, const char *text)
{
	table_text(table, key, text, text ? strlen(text) : 0);
}

void table_printf(struct table *table, const char *key, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	table_string(table, key, text);
}
