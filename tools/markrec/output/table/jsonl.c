// SPDX-License-Identifier: GPL-2.0
/* JSON Lines: an object for each row. With several tables, the first field is "table", as in CSV. */
#include "base/array.h"
#include "base/diagnostic.h"
#include "output/table/document.h"
#include "output/table/json.h"

static void jsonl_write_rows(const struct document *document, const struct table *table,
			     bool is_last G_GNUC_UNUSED)
{
	for (unsigned int row = 0; row < table_rows(table); row++) {
		struct json_writer out = { document->sink, .is_one_line = true };

		json_open(&out, NULL, '{');
		if (document->tables->len > 1)
			json_string(&out, "table", table->name);
		json_put_cells(&out, table, row);
		json_close(&out, '}');
		sink_end_line(out.sink);
	}
}

/* A database would load a note as one more row, so notes go to standard error. */
static void jsonl_end(const struct document *document)
{
	pointers_for_each(const char, text, document->notes)
		note("%s", text);
}

const struct format_ops jsonl_format = { CONTENT_MINOR_ROWS | CONTENT_DETAIL_TABLES, NULL,
					 jsonl_write_rows, jsonl_end };
