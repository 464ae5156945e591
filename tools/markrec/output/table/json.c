// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/table/document.h"

/* Rises only if a field ever changes its meaning. */
#define JSON_VERSION 1

static void put_cell(struct json_writer *out, const struct cell *cell)
{
	if (cell->kind < CELL_TEXT)
		json_raw(out, NULL, "null");
	else if (cell->kind == CELL_TEXT)
		json_text(out, NULL, cell->text, cell->len);
	else if (cell->kind == CELL_VALUE)
		json_u64_string(out, NULL, cell->whole);
	else if (cell->kind < CELL_LEVEL)
		json_u64(out, NULL, cell->whole);
	else if (cell->kind < CELL_REAL)
		json_s64(out, NULL, cell->difference);
	else
		json_real(out, NULL, cell->real);
}

static void put_rows(struct json_writer *out, const struct table *table)
{
	for (unsigned int row = 0; row < table_rows(table); row++) {
		json_break_line(out);
		json_open(out, NULL, '{');
		for (unsigned int column = 0; column < table->columns->len; column++) {
			const char *key = table_column(table, column)->key;

			if (key) {
				json_key(out, key, strlen(key));
				put_cell(out, table_cell(table, row, column));
			}
		}
		json_close(out, '}');
	}
}

void json_document_write(struct document *document, bool is_last)
{
	struct json_writer *out = &document->json;

	if (!document->has_begun) {
		out->sink = document->sink;
		json_open(out, NULL, '{');
		json_u64(out, "version", JSON_VERSION);
	}
	pointers_for_each(const struct table, table, document->tables) {
		json_break_line(out);
		if (!table->has_begun)
			json_open(out, table->name, '[');
		put_rows(out, table);
		if (is_last)
			json_close(out, ']');
	}
	if (!is_last)
		return;

	json_break_line(out);
	if (document->verdict)
		json_string(out, "verdict", document->verdict);
	json_open(out, "notes", '[');
	pointers_for_each(const char, text, document->notes)
		json_string(out, NULL, text);
	json_close(out, ']');
	json_close(out, '}');
	sink_end_line(out->sink);
}
