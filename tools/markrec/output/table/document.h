/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A report as tables and notes, and the formats that write it.
 *
 * In: cells by column key, and notes, from the views of output/report/.
 * Out: the text of one format, to a sink.
 * Called by: output/report/, which fills a document; cmd/, which creates and finishes it.
 *
 * A new format is one file here that defines a struct format_ops, and one entry in FORMATS.
 */
#ifndef MARKREC_OUTPUT_TABLE_DOCUMENT_H
#define MARKREC_OUTPUT_TABLE_DOCUMENT_H

#include "output/sink.h"
#include "output/table/table.h"

/* The name for --format, and the operations. The first is the default. */
#define FORMATS(X)                                                           \
	X(table, terminal_format), X(csv, csv_format), X(json, json_format), \
		X(jsonl, jsonl_format), X(markdown, markdown_format), X(html, html_format)

/* Content that only some formats have room or use for. */
enum content {
	CONTENT_HINTS = 1 << 0, /* notes on which command to run next */
	CONTENT_MINOR_ROWS = 1 << 1, /* rows that a person would skip */
	CONTENT_DETAIL_TABLES = 1 << 2, /* tables with many rows for each row of another */
	CONTENT_PLOTS = 1 << 3, /* the tables of output/page/, and sections */
};

struct document {
	const char *name; /* of a section; or else NULL */
	const struct format_ops *format;
	struct sink *sink;
	GPtrArray *tables;
	GPtrArray *notes; /* char * */
	GPtrArray *commands; /* char *: what to run next, which CSV and JSON leave out */
	GPtrArray *sections; /* struct document */
	const char *verdict; /* of diff, or NULL */
	bool has_begun; /* some rows have been written */
};

struct format_ops {
	unsigned int contents; /* enum content */
	/* Called once, when all tables have their columns. May be NULL. */
	void (*begin)(const struct document *document);
	/* Called for each table, or for each batch of rows of a streamed table. */
	void (*write_rows)(const struct document *document, const struct table *table,
			   bool is_last);
	/* Writes the notes and the verdict. */
	void (*end)(const struct document *document);
};

#define FORMAT_OPS(name, ops) ops
extern const struct format_ops FORMATS(FORMAT_OPS);

void document_init(struct document *document, const struct format_ops *format, struct sink *sink);
void document_release(struct document *document);

struct table *document_table(struct document *document, const char *name,
			     const struct column *columns);

/* Adds a document inside this one, for a format with CONTENT_PLOTS. Several may have one name. */
struct document *document_section(struct document *document, const char *name);

/* Adds a note, unless the document has the same one already. */
void document_note(struct document *document, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

/* Adds a command to try next, unless it is NULL. Unlike a note it is never wrapped, so it can be pasted. */
void document_suggest(struct document *document, const char *command);

/* For a document of one table: writes and frees its rows, once there are many. */
void document_stream(struct document *document);
void document_finish(struct document *document);

static inline bool document_includes(const struct document *document, enum content content)
{
	return document->format->contents & content;
}

#endif
