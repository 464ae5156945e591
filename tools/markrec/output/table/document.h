/* SPDX-License-Identifier: GPL-2.0 */
/* A report: some tables and some notes, in any of the formats. */
#ifndef MARKREC_OUTPUT_TABLE_DOCUMENT_H
#define MARKREC_OUTPUT_TABLE_DOCUMENT_H

#include "output/json.h"
#include "output/table/table.h"

struct document {
	enum format format;
	struct sink *sink;
	GPtrArray *tables;
	GPtrArray *notes; /* char * */
	const char *verdict; /* for JSON, or NULL */
	bool has_begun;
	struct json_writer json;
};

void document_init(struct document *document, enum format format, struct sink *sink);
void document_release(struct document *document);

struct table *document_table(struct document *document, const char *name,
			     const struct column *columns);

/* One that is there already is not added again. */
void document_note(struct document *document, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

/* For a document of one table: writes its rows and forgets them, once there are many. */
void document_stream(struct document *document);
void document_finish(struct document *document);

/* The formats. Each writes the rows that the tables hold now. */
void terminal_write(struct document *document, bool is_last);
void csv_write(struct document *document, bool is_last);
void json_document_write(struct document *document, bool is_last);

#endif
