// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/table/document.h"

#define STREAMED_CELLS 32768

static void section_free(void *section)
{
	document_release(section);
	g_free(section);
}

void document_init(struct document *document, const struct format_ops *format, struct sink *sink)
{
	*document = (struct document){
		.format = format,
		.sink = sink,
		.tables = g_ptr_array_new_with_free_func(table_free),
		.notes = g_ptr_array_new_with_free_func(g_free),
		.commands = g_ptr_array_new_with_free_func(g_free),
		.sections = g_ptr_array_new_with_free_func(section_free),
	};
}

void document_release(struct document *document)
{
	g_ptr_array_unref(document->tables);
	g_ptr_array_unref(document->notes);
	g_ptr_array_unref(document->commands);
	g_ptr_array_unref(document->sections);
}

struct document *document_section(struct document *document, const char *name)
{
	struct document *section = g_new(struct document, 1);

	document_init(section, document->format, document->sink);
	section->name = name;
	g_ptr_array_add(document->sections, section);
	return section;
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

void document_suggest(struct document *document, const char *command)
{
	if (command)
		g_ptr_array_add(document->commands, g_strdup(command));
}

static void write_rows(struct document *document, bool is_last)
{
	if (!document->has_begun && document->format->begin)
		document->format->begin(document);
	pointers_for_each(struct table, table, document->tables) {
		document->format->write_rows(document, table, is_last);
		table_clear_rows(table);
	}
	document->has_begun = true;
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
	document->format->end(document);
	sink_flush(document->sink);
}
