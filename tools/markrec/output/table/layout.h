/* SPDX-License-Identifier: GPL-2.0 */
/* How the formats for people cut a table into blocks, and word and align its cells. */
#ifndef MARKREC_OUTPUT_TABLE_LAYOUT_H
#define MARKREC_OUTPUT_TABLE_LAYOUT_H

#include "output/sink.h"
#include "output/table/table.h"

/* In place of a row's index. */
#define ROW_OF_TITLES UINT_MAX

/* Returns a string for g_free(). */
typedef char *(*cell_text_fn)(const struct cell *cell);

struct block_column {
	unsigned int index; /* in the table */
	bool is_text; /* so it is aligned to the left */
	size_t width; /* from block_measure() */
};

/* One panel of the rows that share a heading, without its blank rows and columns. */
struct block {
	const struct table *table;
	const struct cell *heading; /* a text, or NULL */
	GArray *rows; /* unsigned int */
	GArray *columns; /* struct block_column */
	cell_text_fn text_of; /* from block_measure() */
};

void table_put_blocks(struct sink *sink, const struct table *table,
		      void (*put)(struct sink *sink, struct block *block));

/* Chooses how cells and titles are worded, and sets the columns' widths. The next two need it. */
void block_measure(struct block *block, cell_text_fn text_of);

/* Returns a string for g_free(), with the spaces that fill the column's width. */
char *block_padded_text(const struct block *block, unsigned int row,
			const struct block_column *column);

/* Writes a row with spaces between its columns, and does not end the line. */
void block_put_row(struct sink *sink, const struct block *block, unsigned int row);

/* A cell_text_fn: a number with its unit, or a text as escape_text() gives it. */
char *cell_text(const struct cell *cell);

/* The columns that valid UTF-8 takes on a terminal. */
size_t text_width(const char *text);

/* Writes an empty line, unless nothing came before. */
void start_paragraph(struct sink *sink);

#endif
