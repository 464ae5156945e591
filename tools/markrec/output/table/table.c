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

	array_for_each(const struct column, column, table->columns) {
		g_free((char *)column->key);
		g_free((char *)column->title);
	}
	g_array_unref(table->columns);
	g_array_unref(table->cells);
	g_string_chunk_free(table->texts);
	g_free(table);
}

void table_add_column(struct table *table, struct column column)
{
	column.key = g_strdup(column.key);
	column.title = g_strdup(column.title);
	g_array_append_val(table->columns, column);
}

void table_add_columns(struct table *table, const struct column *columns)
{
	for (; columns->key || columns->title; columns++)
		table_add_column(table, *columns);
}

static void add_cell(struct table *table, struct cell cell)
{
	g_array_append_val(table->cells, cell);
}

void table_empty(struct table *table)
{
	add_cell(table, (struct cell){ .kind = CELL_EMPTY });
}

void table_not_counted(struct table *table)
{
	add_cell(table, (struct cell){ .kind = CELL_NOT_COUNTED });
}

void table_whole(struct table *table, enum cell_kind kind, uint64_t whole)
{
	add_cell(table, (struct cell){ .kind = kind, .whole = whole });
}

void table_difference(struct table *table, enum cell_kind kind, int64_t difference)
{
	add_cell(table, (struct cell){ .kind = kind, .difference = difference });
}

void table_real(struct table *table, enum cell_kind kind, double real)
{
	add_cell(table, (struct cell){ .kind = kind, .real = real });
}

void table_text(struct table *table, const char *text, size_t len)
{
	if (!text) {
		table_empty(table);
		return;
	}
	add_cell(table, (struct cell){
				.kind = CELL_TEXT,
				.len = (uint32_t)len,
				.text = g_string_chunk_insert_len(table->texts, text, (gssize)len),
			});
}

void table_string(struct table *table, const char *text)
{
	table_text(table, text, text ? strlen(text) : 0);
}

void table_printf(struct table *table, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	table_string(table, text);
}

void table_clear_rows(struct table *table)
{
	table->has_begun = true;
	g_array_set_size(table->cells, 0);
	g_string_chunk_clear(table->texts);
}
