// SPDX-License-Identifier: GPL-2.0
/* RFC 4180. Several tables become one, with all their columns and a first column, "table". */
#include <math.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "base/escape.h"
#include "output/table/document.h"

#define NO_COLUMN UINT_MAX

/* A spreadsheet runs text as a formula if it starts with one of these, even after spaces. */
static bool looks_like_formula(const char *text, size_t len)
{
	size_t at = 0;

	while (at < len && g_ascii_isspace(text[at]))
		at++;
	return (len && text[0] == '\t') || (at < len && text[at] && strchr("=+-@", text[at]));
}

static void put_text(struct sink *sink, const char *text, size_t len)
{
	g_autofree char *safe = g_malloc(len * ESCAPE_GROWTH + 1);
	bool needs_quotes;

	*escape_field(safe, text, len) = '\0';
	/* Where the comma is the decimal point, a spreadsheet splits at semicolons. */
	needs_quotes = strpbrk(safe, "\",;\n\t");
	if (needs_quotes)
		sink_bytes(sink, "\"", 1);
	if (looks_like_formula(text, len))
		sink_bytes(sink, "'", 1);
	for (const char *at = safe; *at; at++) {
		sink_bytes(sink, at, 1);
		if (*at == '"')
			sink_bytes(sink, at, 1);
	}
	if (needs_quotes)
		sink_bytes(sink, "\"", 1);
}

static void put_cell(struct sink *sink, const struct cell *cell)
{
	if (cell->kind == CELL_NOT_COUNTED)
		sink_string(sink, "not counted");
	else if (cell->kind == CELL_TEXT)
		put_text(sink, cell->text, cell->len);
	else if (cell->kind >= CELL_REAL && !isnan(cell->real))
		sink_printf(sink, "%.15g", cell->real);
	else if (cell->kind >= CELL_GAUGE && cell->kind < CELL_REAL)
		sink_signed(sink, cell->s64);
	else if (cell->kind >= CELL_VALUE && cell->kind < CELL_GAUGE)
		sink_decimal(sink, cell->u64, 0, ' ');
}

static GPtrArray *all_keys(const struct document *document)
{
	GPtrArray *keys = g_ptr_array_new();

	pointers_for_each(const struct table, table, document->tables)
		array_for_each(const struct column, column, table->columns)
			if (!column->is_display_only &&
			    !g_ptr_array_find_with_equal_func(keys, column->key, g_str_equal, NULL))
				g_ptr_array_add(keys, (void *)column->key);
	return keys;
}

static unsigned int column_with(const struct table *table, const char *key)
{
	for (unsigned int column = 0; column < table->columns->len; column++)
		if (!table_column(table, column)->is_display_only &&
		    !strcmp(table_column(table, column)->key, key))
			return column;
	return NO_COLUMN;
}

static void csv_write_rows(const struct document *document, const struct table *table,
			   bool is_last G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) keys = all_keys(document);
	g_autofree unsigned int *columns = g_new(unsigned int, keys->len);
	const bool is_named = document->tables->len > 1;
	struct sink *sink = document->sink;

	for (unsigned int i = 0; i < keys->len; i++)
		columns[i] = column_with(table, g_ptr_array_index(keys, i));

	for (unsigned int row = 0; row < table_rows(table); row++) {
		if (is_named)
			sink_string(sink, table->name);
		for (unsigned int i = 0; i < keys->len; i++) {
			if (i || is_named)
				sink_bytes(sink, ",", 1);
			if (columns[i] != NO_COLUMN)
				put_cell(sink, table_cell(table, row, columns[i]));
		}
		sink_end_line(sink);
	}
}

static void csv_begin(const struct document *document)
{
	g_autoptr(GPtrArray) keys = all_keys(document);

	sink_string(document->sink, document->tables->len > 1 ? "table," : "");
	for (unsigned int i = 0; i < keys->len; i++) {
		const char *key = g_ptr_array_index(keys, i);

		sink_string(document->sink, i ? "," : "");
		put_text(document->sink, key, strlen(key));
	}
	sink_end_line(document->sink);
}

/* CSV has no place for notes, so they go to standard error. */
static void csv_end(const struct document *document)
{
	pointers_for_each(const char, text, document->notes)
		note("%s", text);
}

const struct format_ops csv_format = { CONTENT_MINOR_ROWS, csv_begin, csv_write_rows, csv_end };
