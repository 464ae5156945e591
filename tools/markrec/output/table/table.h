/* SPDX-License-Identifier: GPL-2.0 */
/* A report's values in rows and columns, independent of the format. */
#ifndef MARKREC_OUTPUT_TABLE_TABLE_H
#define MARKREC_OUTPUT_TABLE_TABLE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum cell_kind {
	CELL_EMPTY, /* the column does not apply */
	CELL_NOT_COUNTED,
	CELL_TEXT,

	/* Stored in u64. */
	CELL_VALUE, /* a marker's value, which may need all 64 bits */
	CELL_ID,
	CELL_COUNT,
	CELL_ERROR_COUNT, /* a terminal shows 0 as a blank */
	CELL_TIME,
	CELL_TIMESTAMP,

	/* Stored in s64. */
	CELL_GAUGE,
	CELL_TIME_DELTA,

	/* Stored in real. */
	CELL_REAL,
	CELL_REAL_DELTA,
	CELL_SHARE,
	CELL_CHANGE,
};

struct cell {
	enum cell_kind kind;
	uint32_t len;
	union {
		const char *text;
		uint64_t u64;
		int64_t s64;
		double real;
	};
};

/* A terminal shows a wide table as several panels, one below another. */
enum panel {
	PANEL_FIRST,
	PANEL_SECOND,
	PANEL_THIRD,
	PANEL_FOURTH,
	PANEL_EVERY,
	PANEL_HEADING, /* a line of its own, above the rows that share its text */
};

/* The strings are not copied, and must outlive the table. */
struct column {
	const char *key; /* how a view addresses the column, and its name in CSV and JSON */
	const char *title; /* for people; NULL for a column that only CSV and JSON have */
	enum panel panel;
	bool is_display_only; /* CSV and JSON leave the column out */
	bool is_drawing; /* its characters make a picture, which needs a fixed-width font */
};

#define COLUMN_HEADING .key = "heading", .panel = PANEL_HEADING, .is_display_only = true

struct table {
	const char *name;
	GArray *columns;
	GArray *cells; /* row after row */
	GStringChunk *texts;
	struct cell *row; /* the last one */
	unsigned int next; /* the column after the one that was last set */
};

struct table *table_new(const char *name);
void table_free(void *data);

/* Add all columns before the first row. The list ends at a column without a key. */
void table_add_columns(struct table *table, const struct column *columns);
void table_add_column(struct table *table, const char *key, const char *title, enum panel panel);

/* Adds a row of empty cells. */
void table_add_row(struct table *table);
void table_clear_rows(struct table *table);

/* These set a cell of the last row. Any order works; that of the columns needs no search. */
void table_u64(struct table *table, const char *key, enum cell_kind kind, uint64_t u64);
void table_s64(struct table *table, const char *key, enum cell_kind kind, int64_t s64);
void table_real(struct table *table, const char *key, enum cell_kind kind, double real);

/* These copy the text. NULL leaves the cell empty. */
void table_text(struct table *table, const char *key, const char *text, size_t len);
void table_string(struct table *table, const char *key, const char *text);
void table_printf(struct table *table, const char *key, const char *fmt, ...) G_GNUC_PRINTF(3, 4);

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
