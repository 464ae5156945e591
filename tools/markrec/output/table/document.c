// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/table/document.h"

#define STREAMED_CELLS 32768

void document_init(struct document *document, enum format format, struct sink *sink)
{
	*document = (struct document){
		.format = format,
		.sink = sink,
		.tables = g_ptr_array_new_with_free_func(table_free),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
}

void document_release(struct document *document)
{
	g_ptr_array_unref(document->tables);
	g_ptr_array_unref(document->notes);
}

struct table *document_table(struct document *document, const char *name,
			     const struct column *columns)
{
	struct table *table = table_new(name);

	table_add_columns(table, columns);
	g_ptr_array_add(document->tables, table);
	return table;
}

void document_note(struct document *document, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	if (!g_ptr_array_find_with_equal_func(document->notes, text, g_str_equal, NULL))
		g_ptr_array_add(document->notes, g_steal_pointer(&text));
}

static void write_rows(struct document *document, bool is_last)
{
	static void (*const writers[])(struct document * document, bool is_last) = {
		[FORMAT_TABLE] = terminal_write,
		[FORMAT_CSV] = csv_write,
		[FORMAT_JSON] = json_document_write,
	};

	for (unsigned int i = document->tables->len; i-- > 0;) {
		const struct table *table = g_ptr_array_index(document->tables, i);

		if (table->left_out_of & 1U << document->format)
			g_ptr_array_remove_index(document->tables, i);
	}
	writers[document->format](document, is_last);
	document->has_begun = true;
	pointers_for_each(struct table, table, document->tables)
		table_clear_rows(table);
}

void document_stream(struct document *document)
{
	const struct table *table = g_ptr_array_index(document->tables, 0);

	if (table->cells->len >= STREAMED_CELLS)
		write_rows(document, false);
}

void document_finish(struct document *document)
{
	write_rows(document, true);
	sink_flush(document->sink);
}
