// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/escape.h"
#include "output/style.h"
#include "output/table/document.h"
#include "output/units.h"

/* A longer name overruns its column, instead of widening every row. */
#define MAX_WIDTH 48
#define NOTE_WIDTH 100
#define GAP 2

/* Some rows of one panel of a table. */
struct block {
	const struct table *table;
	enum panel panel;
	unsigned int first;
	unsigned int end;
};

struct layout {
	unsigned int column;
	size_t width;
	bool is_text;
};

static bool is_blank(const struct cell *cell)
{
	return cell->kind == CELL_EMPTY || (cell->kind == CELL_ERROR_COUNT && !cell->u64);
}

static struct number_text cell_number(const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_NOT_COUNTED:
		return (struct number_text){ "not counted" };
	case CELL_VALUE:
	case CELL_ID:
		return units_printf("%" PRIu64, cell->u64);
	case CELL_COUNT:
	case CELL_ERROR_COUNT:
		return units_count(cell->u64);
	case CELL_TIME:
		return units_time((double)cell->u64);
	case CELL_TIMESTAMP:
		return units_printf("%" PRIu64 ".%06" PRIu64, cell->u64 / NSEC_PER_SEC,
				    cell->u64 % NSEC_PER_SEC / NSEC_PER_USEC);
	case CELL_GAUGE:
		return cell->s64 < 0 ? units_printf("-%s", units_count(-cell->u64).text) :
				       units_count(cell->u64);
	case CELL_TIME_DELTA:
		return units_signed(units_time((double)cell->s64));
	case CELL_REAL:
		return units_real(cell->real);
	case CELL_REAL_DELTA:
		return units_signed(units_real(cell->real));
	case CELL_SHARE:
		return units_share(cell->real);
	case CELL_CHANGE:
		return units_signed(units_share(cell->real));
	default:
		return (struct number_text){};
	}
}

/* Returns a string for g_free(). */
static char *cell_text(const struct cell *cell)
{
	char *text;

	if (cell->kind != CELL_TEXT)
		return g_strdup(is_blank(cell) ? "" : cell_number(cell).text);
	text = g_malloc((size_t)cell->len * ESCAPE_GROWTH + 1);
	*escape_text(text, cell->text, cell->len) = '\0';
	return text;
}

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		const gunichar c = g_utf8_get_char(text);

		width += c < 0x80 ? 1 : !g_unichar_iszerowidth(c) + !!g_unichar_iswide(c);
	}
	return width;
}

static bool shows_row(const struct block *block, unsigned int row)
{
	for (unsigned int i = 0; i < block->table->columns->len; i++) {
		const struct column *column = table_column(block->table, i);

		if (column->title && column->panel == block->panel &&
		    !is_blank(table_cell(block->table, row, i)))
			return true;
	}
	return false;
}

/* Finds the width and the alignment of a column. Returns false if all its cells are blank. */
static bool measure(const struct block *block, const GArray *rows, struct layout *layout)
{
	bool is_used = false;

	array_for_each(const unsigned int, row, rows) {
		const struct cell *cell = table_cell(block->table, *row, layout->column);
		g_autofree char *text = cell_text(cell);

		is_used |= !is_blank(cell);
		layout->is_text |= cell->kind == CELL_TEXT;
		layout->width = MAX(layout->width, MIN(width_of(text), MAX_WIDTH));
	}
	return is_used;
}

/* Padding is held in `pending` until text follows it, so that no line ends in spaces. */
static void put_aligned(struct sink *sink, const char *text, const struct layout *layout,
			size_t *pending)
{
	const size_t slack = layout->width - MIN(width_of(text), layout->width);

	*pending += layout->is_text ? 0 : slack;
	if (*text) {
		sink_fill(sink, ' ', *pending);
		sink_string(sink, text);
		*pending = 0;
	}
	*pending += GAP + (layout->is_text ? slack : 0);
}

static void start_paragraph(struct sink *sink)
{
	if (sink->flushed || sink_mark(sink))
		sink_end_line(sink);
}

/* Writes one row, or the titles if `row` is NULL. */
static void put_cells(struct sink *sink, const struct table *table, const GArray *layouts,
		      const unsigned int *row)
{
	size_t pending = 0;

	array_for_each(const struct layout, layout, layouts) {
		g_autofree char *text =
			row ? cell_text(table_cell(table, *row, layout->column)) :
			      escape_string(table_column(table, layout->column)->title);

		put_aligned(sink, text, layout, &pending);
	}
}

static void put_titles(struct sink *sink, const struct table *table, const GArray *layouts,
		       const struct cell *heading)
{
	style_set(sink, STYLE_TITLE);
	if (heading && heading->kind == CELL_TEXT) {
		sink_escaped(sink, heading->text, heading->len);
		sink_string(sink, "\n");
	}
	put_cells(sink, table, layouts, NULL);
	style_set(sink, STYLE_PLAIN);
	sink_end_line(sink);
}

static void put_block(struct sink *sink, const struct block *block, const struct cell *heading)
{
	g_autoptr(GArray) layouts = array_of(struct layout);
	g_autoptr(GArray) rows = array_of(unsigned int);

	for (unsigned int row = block->first; row < block->end; row++)
		if (shows_row(block, row))
			g_array_append_val(rows, row);
	if (!rows->len)
		return;

	for (unsigned int i = 0; i < block->table->columns->len; i++) {
		const struct column *column = table_column(block->table, i);
		g_autofree char *title = column->title ? escape_string(column->title) : NULL;
		struct layout layout = { i, title ? width_of(title) : 0, false };

		if (title && (column->panel == block->panel || column->panel == PANEL_EVERY) &&
		    measure(block, rows, &layout))
			g_array_append_val(layouts, layout);
	}

	start_paragraph(sink);
	put_titles(sink, block->table, layouts, heading);
	array_for_each(const unsigned int, row, rows) {
		put_cells(sink, block->table, layouts, row);
		sink_end_line(sink);
	}
}

static const struct cell *heading_of(const struct table *table, unsigned int row)
{
	for (unsigned int i = 0; i < table->columns->len; i++)
		if (table_column(table, i)->panel == PANEL_HEADING)
			return table_cell(table, row, i);
	return NULL;
}

static bool same_heading(const struct cell *a, const struct cell *b)
{
	return !a || (a->len == b->len && (!a->len || !memcmp(a->text, b->text, a->len)));
}

static void terminal_write_rows(const struct document *document, const struct table *table,
				bool is_last G_GNUC_UNUSED)
{
	for (struct block block = { .table = table }; block.end < table_rows(table);
	     block.first = block.end) {
		const struct cell *heading = heading_of(table, block.first);

		while (block.end < table_rows(table) &&
		       same_heading(heading, heading_of(table, block.end)))
			block.end++;
		for (block.panel = PANEL_FIRST; block.panel <= PANEL_FOURTH; block.panel++)
			put_block(document->sink, &block,
				  block.panel == PANEL_FIRST ? heading : NULL);
	}
}

static void put_note(struct sink *sink, const char *text)
{
	g_autofree char *escaped = escape_string(text);
	g_auto(GStrv) words = g_strsplit(escaped, " ", 0);
	size_t used = 1;

	sink_string(sink, "-");
	for (char **word = words; *word; word++) {
		if (used + 1 + width_of(*word) > NOTE_WIDTH) {
			sink_string(sink, "\n ");
			used = 1;
		}
		sink_printf(sink, " %s", *word);
		used += 1 + width_of(*word);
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
