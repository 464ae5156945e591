// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/table/document.h"
#include "output/table/json.h"

/* Raise this only if a field changes its meaning. */
#define JSON_VERSION 1

void json_put_cell(struct json_writer *out, const struct cell *cell)
{
	if (cell->kind < CELL_TEXT)
		json_raw(out, NULL, "null");
	else if (cell->kind == CELL_TEXT)
		json_text(out, NULL, cell->text, cell->len);
	else if (cell->kind == CELL_VALUE)
		json_u64_string(out, NULL, cell->u64);
	else if (cell->kind < CELL_GAUGE)
		json_u64(out, NULL, cell->u64);
	else if (cell->kind < CELL_REAL)
		json_s64(out, NULL, cell->s64);
	else
		json_real(out, NULL, cell->real);
}

void json_put_cells(struct json_writer *out, const struct table *table, unsigned int row)
{
	for (unsigned int i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (!column->is_display_only) {
			json_key(out, column->key, strlen(column->key));
			json_put_cell(out, table_cell(table, row, i));
		}
	}
}

static void put_row(struct json_writer *out, const struct table *table, unsigned int row)
{
	json_break_line(out);
	json_open(out, NULL, '{');
	json_put_cells(out, table, row);
	json_close(out, '}');
}

/* The version comes first, so the later operations always start after a value. */
static void json_begin(const struct document *document)
{
	sink_printf(document->sink, "{\"version\":%d", JSON_VERSION);
}

static void json_write_rows(const struct document *document, const struct table *table,
			    bool is_last)
{
	struct json_writer out = { document->sink, .needs_comma = true, .needs_line = true };

	if (!document->has_begun)
		json_open(&out, table->name, '[');
	for (unsigned int row = 0; row < table_rows(table); row++)
		put_row(&out, table, row);
	if (is_last)
		json_close(&out, ']');
}

static void json_end(const struct document *document)
{
	struct json_writer out = { document->sink, .needs_comma = true, .needs_line = true };

	if (document->verdict)
		json_string(&out, "verdict", document->verdict);
	json_open(&out, "notes", '[');
	pointers_for_each(const char, text, document->notes)
		json_string(&out, NULL, text);
	json_close(&out, ']');
	json_close(&out, '}');
	sink_end_line(out.sink);
}

const struct format_ops json_format = { CONTENT_MINOR_ROWS | CONTENT_DETAIL_TABLES, json_begin,
					json_write_rows, json_end };
