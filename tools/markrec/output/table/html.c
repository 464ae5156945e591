// SPDX-License-Identifier: GPL-2.0
/*
 * One HTML file: the style and the script of tools/page, and the document as JSON for the script to
 * draw. A table is its columns' keys and an array of cells for each row.
 */
#include "base/array.h"
#include "output/table/document.h"
#include "output/table/html_assets.h"
#include "output/table/json.h"

/* Bounds the file, since a report may have a row for each value of a label. */
#define MAX_PAGE_ROWS 1000

static void put_hash(struct sink *sink, const char *directive, const char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *encoded = NULL;
	uint8_t digest[32];
	size_t size = sizeof(digest);

	g_checksum_update(checksum, (const uint8_t *)text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	encoded = g_base64_encode(digest, size);
	sink_printf(sink, "; %s 'sha256-%s'", directive, encoded);
}

/* The policy has the browser refuse any request, and any script but ours. */
static void html_begin(const struct document *document)
{
	struct sink *sink = document->sink;

	sink_string(sink, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n");
	sink_string(sink, "<meta http-equiv=\"Content-Security-Policy\" content=\"");
	sink_string(sink, "default-src 'none'; img-src data:");
	put_hash(sink, "style-src", page_style);
	put_hash(sink, "script-src", page_script);
	sink_string(
		sink,
		"\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
	sink_string(sink, "<title>markrec</title>\n<link rel=\"icon\" href=\"data:,\">\n");
	sink_printf(sink, "<style>%s</style>\n", page_style);
	sink_string(
		sink,
		"<noscript>This report needs JavaScript. markrec writes it as text with --format markdown.</noscript>\n");
	sink_string(sink,
		    "<script type=\"application/json\" id=\"data\">{\"version\":\"" MARKREC_VERSION
		    "\"");
}

static void put_table(struct json_writer *out, const struct table *table)
{
	json_break_line(out);
	json_open(out, table->name, '{');
	json_open(out, "columns", '[');
	array_for_each(const struct column, column, table->columns)
		if (!column->is_display_only)
			json_string(out, NULL, column->key);
	json_close(out, ']');
	json_u64(out, "length", table_rows(table));

	json_open(out, "rows", '[');
	for (unsigned int row = 0; row < MIN(table_rows(table), MAX_PAGE_ROWS); row++) {
		json_open(out, NULL, '[');
		for (unsigned int i = 0; i < table->columns->len; i++)
			if (!table_column(table, i)->is_display_only)
				json_put_cell(out, table_cell(table, row, i));
		json_close(out, ']');
	}
	json_close(out, ']');
	json_close(out, '}');
}

/* NOLINTNEXTLINE(misc-no-recursion): the views nest sections only a few deep. */
static void put_rest(struct json_writer *out, const struct document *document)
{
	if (document->verdict)
		json_string(out, "verdict", document->verdict);
	json_open(out, "notes", '[');
	pointers_for_each(const char, text, document->notes)
		json_string(out, NULL, text);
	json_close(out, ']');

	json_open(out, "sections", '[');
	pointers_for_each(const struct document, section, document->sections) {
		json_open(out, NULL, '{');
		json_string(out, "name", section->name);
		pointers_for_each(const struct table, table, section->tables)
			put_table(out, table);
		put_rest(out, section);
	}
	json_close(out, ']');
	json_close(out, '}');
}

/* The version comes first, so the later operations always start after a value. */
static struct json_writer writer_of(const struct document *document)
{
	return (struct json_writer){ document->sink, .needs_comma = true, .is_in_html = true };
}

/* No view streams a table to a page, so each comes whole. */
static void html_write_rows(const struct document *document, const struct table *table,
			    bool is_last G_GNUC_UNUSED)
{
	struct json_writer out = writer_of(document);

	put_table(&out, table);
}

static void html_end(const struct document *document)
{
	struct json_writer out = writer_of(document);

	put_rest(&out, document);
	sink_printf(out.sink, "</script>\n<script type=\"module\">%s</script>\n</html>",
		    page_script);
	sink_end_line(out.sink);
}

const struct format_ops html_format = { CONTENT_PLOTS, html_begin, html_write_rows, html_end };
