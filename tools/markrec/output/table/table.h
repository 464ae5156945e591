/* SPDX-License-Identifier: GPL-2.0 */
/* A report's figures in rows and columns, before they take a format. */
#ifndef MARKREC_OUTPUT_TABLE_TABLE_H
#define MARKREC_OUTPUT_TABLE_TABLE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum cell_kind {
	CELL_EMPTY, /* the column does not apply */
	CELL_NOT_COUNTED,
	CELL_TEXT,

	/* In whole. */
	CELL_VALUE, /* a program's own u64 */
	CELL_ID,
	CELL_COUNT,
	CELL_MISHAPS, /* a count that a terminal shows only above 0 */
	CELL_TIME,
	CELL_INSTANT,

	/* In difference. */
	CELL_LEVEL,
	CELL_EXTRA_TIME,

	/* In real. */
	CELL_REAL,
	CELL_EXTRA_REAL,
	CELL_SHARE,
	CELL_CHANGE,
};

struct cell {
	enum cell_kind kind;
	uint32_t len;
	union {
		const char *text;
		uint64_t whole;
		int64_t difference;
		double real;
	};
};

/* A terminal shows a wide table as several panels, one below another. */
enum panel {
	PANEL_EVERY,
	PANEL_FIRST,
	PANEL_SECOND,
	PANEL_THIRD,
	PANEL_FOURTH,
	PANEL_HEADING, /* a line of its own, above the rows that share it */
};

struct column {
	const char *key; /* in CSV and JSON; NULL for a column that only a terminal shows */
	const char *title; /* on a terminal; NULL for one that it does not */
	enum panel panel;
};

enum format {
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_JSON,
};

struct table {
	const char *name;
	unsigned int left_out_of; /* a bit for each enum format */
	GArray *columns;
	GArray *cells; /* row after row */
	GStringChunk *texts;
	bool has_begun;
};

struct table *table_new(const char *name);
void table_free(void *data);

/* All columns come before the first cell. The list ends at one with neither a key nor a title. */
void table_add_columns(struct table *table, const struct column *columns);
void table_add_column(struct table *table, struct column column);

void table_empty(struct table *table);
void table_not_counted(struct table *table);
void table_whole(struct table *table, enum cell_kind kind, uint64_t whole);
void table_difference(struct table *table, enum cell_kind kind, int64_t difference);
void table_real(struct table *table, enum cell_kind kind, double real);

/* These copy the text. NULL gives an empty cell. */
void table_text(struct table *table, const char *text, size_t len);
void table_string(struct table *table, const char *text);
void table_printf(struct table *table, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

void table_clear_rows(struct table *table);

static inline unsigned int table_rows(const struct table *table)
{
	return table->cells->len / table->columns->len;
}

static inline const struct column *table_column(const struct table *table, unsigned int column)
{
	return &g_array_index(table->columns, struct column, column);
}

static inline const struct cell *table_cell(const struct table *table, unsigned int row,
					    unsigned int column)
{
	return &g_array_index(table->cells, struct cell,
			      (size_t)row * table->columns->len + column);
}

#endif
