// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/escape.h"
#include "output/style.h"
#include "output/table/document.h"
#include "output/table/layout.h"

#define NOTE_WIDTH 100

static void put_block(struct sink *sink, struct block *block)
{
	block_measure(block, cell_text);
	start_paragraph(sink);
	style_set(sink, STYLE_TITLE);
	if (block->heading) {
		sink_escaped(sink, block->heading->text, block->heading->len);
		sink_string(sink, "\n");
	}
	block_put_row(sink, block, ROW_OF_TITLES);
	style_set(sink, STYLE_PLAIN);
	sink_end_line(sink);
	array_for_each(const unsigned int, row, block->rows) {
		block_put_row(sink, block, *row);
		sink_end_line(sink);
	}
}

static void terminal_write_rows(const struct document *document, const struct table *table,
				bool is_last G_GNUC_UNUSED)
{
	table_put_blocks(document->sink, table, put_block);
}

static void put_note(struct sink *sink, const char *text)
{
	g_autofree char *escaped = escape_string(text);
	g_auto(GStrv) words = g_strsplit(escaped, " ", 0);
	size_t used = 1;

	sink_string(sink, "-");
	for (char **word = words; *word; word++) {
		if (used + 1 + text_width(*word) > NOTE_WIDTH) {
			sink_string(sink, "\n ");
			used = 1;
		}
		sink_printf(sink, " %s", *word);
		used += 1 + text_width(*word);
	}
	sink_end_line(sink);
}

static void terminal_end(const struct document *document)
{
	if (document->notes->len)
		start_paragraph(document->sink);
	pointers_for_each(const char, text, document->notes)
		put_note(document->sink, text);

	if (document->commands->len)
		start_paragraph(document->sink);
	pointers_for_each(const char, command, document->commands) {
		sink_string(document->sink, "try: ");
		sink_escaped(document->sink, command, strlen(command));
		sink_end_line(document->sink);
	}
}

const struct format_ops terminal_format = { CONTENT_HINTS, NULL, terminal_write_rows,
					    terminal_end };
