// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/escape.h"
#include "output/table/layout.h"
#include "output/units.h"

/* A longer name overruns its column, instead of widening every row. */
#define MAX_WIDTH 48
#define GAP 2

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

char *cell_text(const struct cell *cell)
{
	char *text;

	if (cell->kind != CELL_TEXT)
		return g_strdup(is_blank(cell) ? "" : cell_number(cell).text);
	text = g_malloc((size_t)cell->len * ESCAPE_GROWTH + 1);
	*escape_text(text, cell->text, cell->len) = '\0';
	return text;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		const gunichar c = g_utf8_get_char(text);

		width += c < 0x80 ? 1 : !g_unichar_iszerowidth(c) + !!g_unichar_iswide(c);
	}
	return width;
}

void start_paragraph(struct sink *sink)
{
	if (sink->flushed || sink_mark(sink))
		sink_end_line(sink);
}

static char *block_text(const struct block *block, unsigned int row, unsigned int column)
{
	const char *title = table_column(block->table, column)->title;

	if (row != ROW_OF_TITLES)
		return block->text_of(table_cell(block->table, row, column));
	return block->text_of(
		&(struct cell){ .kind = CELL_TEXT, .len = (uint32_t)strlen(title), .text = title });
}

void block_measure(struct block *block, cell_text_fn text_of)
{
	block->text_of = text_of;
	array_for_each(struct block_column, column, block->columns) {
		g_autofree char *title = block_text(block, ROW_OF_TITLES, column->index);

		column->width = text_width(title);
		array_for_each(const unsigned int, row, block->rows) {
			g_autofree char *text = block_text(block, *row, column->index);

			column->width = MAX(column->width, MIN(text_width(text), MAX_WIDTH));
		}
	}
}

static size_t slack_of(const char *text, const struct block_column *column)
{
	return column->width - MIN(text_width(text), column->width);
}

char *block_padded_text(const struct block *block, unsigned int row,
			const struct block_column *column)
{
	g_autofree char *text = block_text(block, row, column->index);
	const int slack = (int)slack_of(text, column);

	return column->is_text ? g_strdup_printf("%s%*s", text, slack, "") :
				 g_strdup_printf("%*s%s", slack, "", text);
}

/* Padding is held back until text follows it, so that no line ends in spaces. */
void block_put_row(struct sink *sink, const struct block *block, unsigned int row)
{
	size_t pending = 0;

	array_for_each(const struct block_column, column, block->columns) {
		g_autofree char *text = block_text(block, row, column->index);
		const size_t slack = slack_of(text, column);

		pending += column->is_text ? 0 : slack;
		if (*text) {
			sink_fill(sink, ' ', pending);
			sink_string(sink, text);
			pending = 0;
		}
		pending += GAP + (column->is_text ? slack : 0);
	}
}

static bool shows_row(const struct table *table, enum panel panel, unsigned int row)
{
	for (unsigned int i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (column->title && column->panel == panel && !is_blank(table_cell(table, row, i)))
			return true;
	}
	return false;
}

static void add_column_if_used(struct block *block, unsigned int index)
{
	struct block_column column = { .index = index };
	bool is_used = false;

	array_for_each(const unsigned int, row, block->rows) {
		const struct cell *cell = table_cell(block->table, *row, index);

		is_used |= !is_blank(cell);
		column.is_text |= cell->kind == CELL_TEXT;
	}
	if (is_used)
		g_array_append_val(block->columns, column);
}

static void block_fill(struct block *block, enum panel panel, unsigned int first, unsigned int end)
{
	g_array_set_size(block->rows, 0);
	for (unsigned int row = first; row < end; row++)
		if (shows_row(block->table, panel, row))
			g_array_append_val(block->rows, row);

	g_array_set_size(block->columns, 0);
	for (unsigned int i = 0; i < block->table->columns->len; i++) {
		const struct column *column = table_column(block->table, i);

		if (column->title && (column->panel == panel || column->panel == PANEL_EVERY))
			add_column_if_used(block, i);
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

void table_put_blocks(struct sink *sink, const struct table *table,
		      void (*put)(struct sink *sink, struct block *block))
{
	g_autoptr(GArray) rows = array_of(unsigned int);
	g_autoptr(GArray) columns = array_of(struct block_column);
	struct block block = { .table = table, .rows = rows, .columns = columns };

	for (unsigned int first = 0, end = 0; first < table_rows(table); first = end) {
		const struct cell *heading = heading_of(table, first);

		while (end < table_rows(table) && same_heading(heading, heading_of(table, end)))
			end++;
		block.heading = heading && heading->kind == CELL_TEXT ? heading : NULL;
		for (enum panel panel = PANEL_FIRST; panel <= PANEL_FOURTH; panel++) {
			block_fill(&block, panel, first, end);
			if (rows->len)
				put(sink, &block);
			block.heading = NULL;
		}
	}
}
