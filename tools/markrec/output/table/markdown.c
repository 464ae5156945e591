// SPDX-License-Identifier: GPL-2.0
/* GitHub-flavoured Markdown, with the terminal's content. Its source is aligned too. */
#include "base/array.h"
#include "base/escape.h"
#include "output/table/document.h"
#include "output/table/layout.h"
#include "output/table/markdown_text.h"

/* Only a line of nothing but backticks could end it. A drawing's row and a command have more. */
#define FENCE "```"

#define NO_BREAK_SPACE "\u00a0"

static char *replace_all(const char *text, const char *old, const char *new)
{
	g_auto(GStrv) parts = g_strsplit(text, old, 0);

	return g_strjoinv(new, parts);
}

/* A pipe ends a cell even inside code. A narrow table must not part a number from its unit. */
static char *table_cell_text(const struct cell *cell)
{
	g_autofree char *plain = cell_text(cell);
	g_autofree char *text = NULL;

	if (cell->kind != CELL_TEXT)
		return replace_all(plain, " ", NO_BREAK_SPACE);
	text = markdown_text(plain);
	return replace_all(text, "|", "\\|");
}

static void put_line(struct sink *sink, const char *opening, const char *text)
{
	sink_string(sink, opening);
	sink_string(sink, text);
	sink_end_line(sink);
}

static void put_prose(struct sink *sink, const char *opening, const char *escaped)
{
	g_autofree char *text = markdown_text(escaped);

	put_line(sink, opening, text);
}

static void put_table_row(struct sink *sink, const struct block *block, unsigned int row)
{
	sink_string(sink, "|");
	array_for_each(const struct block_column, column, block->columns) {
		g_autofree char *text = block_padded_text(block, row, column);

		sink_printf(sink, " %s |", text);
	}
	sink_end_line(sink);
}

static void put_table(struct sink *sink, struct block *block)
{
	block_measure(block, table_cell_text);
	put_table_row(sink, block, ROW_OF_TITLES);
	array_for_each(const struct block_column, column, block->columns) {
		sink_string(sink, column->is_text ? "|:" : "|-");
		sink_fill(sink, '-', column->width);
		sink_string(sink, column->is_text ? "-" : ":");
	}
	put_line(sink, "|", "");
	array_for_each(const unsigned int, row, block->rows)
		put_table_row(sink, block, *row);
}

/* A table would wrap the bars. A code block keeps them under their axis at any width. */
static void put_drawing(struct sink *sink, struct block *block)
{
	block_measure(block, cell_text);
	put_line(sink, FENCE, "text");
	block_put_row(sink, block, ROW_OF_TITLES);
	sink_end_line(sink);
	array_for_each(const unsigned int, row, block->rows) {
		block_put_row(sink, block, *row);
		sink_end_line(sink);
	}
	put_line(sink, FENCE, "");
}

static bool has_drawing(const struct block *block)
{
	array_for_each(const struct block_column, column, block->columns)
		if (table_column(block->table, column->index)->is_drawing)
			return true;
	return false;
}

static void put_block(struct sink *sink, struct block *block)
{
	if (block->heading) {
		g_autofree char *heading = cell_text(block->heading);

		start_paragraph(sink);
		put_prose(sink, "#### ", heading);
	}
	start_paragraph(sink);
	if (has_drawing(block))
		put_drawing(sink, block);
	else
		put_table(sink, block);
}

static void markdown_write_rows(const struct document *document, const struct table *table,
				bool is_last G_GNUC_UNUSED)
{
	table_put_blocks(document->sink, table, put_block);
}

static void put_commands(struct sink *sink, const GPtrArray *commands)
{
	start_paragraph(sink);
	put_line(sink, FENCE, "sh");
	pointers_for_each(const char, command, commands) {
		sink_escaped(sink, command, strlen(command));
		sink_end_line(sink);
	}
	put_line(sink, FENCE, "");
}

static void markdown_end(const struct document *document)
{
	if (document->notes->len)
		start_paragraph(document->sink);
	pointers_for_each(const char, text, document->notes) {
		g_autofree char *escaped = escape_string(text);

		put_prose(document->sink, "- ", escaped);
	}
	if (document->commands->len)
		put_commands(document->sink, document->commands);
}

const struct format_ops markdown_format = { CONTENT_HINTS, NULL, markdown_write_rows,
					    markdown_end };
