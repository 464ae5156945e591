// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/clock.h"
#include "base/shell_quote.h"
#include "output/page/page.h"

/* A command line may be megabytes long. */
#define COMMAND_SHOWN 2000

static const struct column columns[] = {
	{ .key = "side" },
	{ .key = "file" },
	{ .key = "command" },
	{ .key = "host" },
	{ .key = "kernel" },
	{ .key = "arch" },
	{ .key = "cpus" },
	{ .key = "date" },
	{ .key = "duration_ns" },
	{ .key = "event" },
	{ .key = "samples" },
	{ .key = "markers" },
	{ .key = "lost_markers" },
	{ .key = "lost_records" },
	{ .key = "missing_processes" },
	{ .key = "is_damaged" },
	{ .key = "is_filtered" },
	{ .key = "is_redacted" },
	{},
};

static void put_known(struct table *table, const char *key, const char *text)
{
	table_string(table, key, *text ? text : NULL);
}

static void put_command(struct table *table, char *const *words)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (; words && *words && text->len < COMMAND_SHOWN; words++) {
		g_autofree char *quoted = shell_quote_if_needed(*words);

		g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
	}
	if (text->len > COMMAND_SHOWN || (words && *words))
		g_string_append(g_string_truncate(text, COMMAND_SHOWN), "...");
	put_known(table, "command", text->str);
}

static void put_date(struct table *table, uint64_t wall_ns)
{
	g_autoptr(GDateTime) date =
		g_date_time_new_from_unix_utc((int64_t)(wall_ns / NSEC_PER_SEC));
	g_autofree char *text = g_date_time_format(date, "%F %T UTC");

	table_string(table, "date", text);
}

void page_recording(struct document *document, const struct trace *trace, const char *side)
{
	struct table *table =
		document_table(document_section(document, "recording"), "facts", columns);
	const struct header *header = trace->file.header;
	const struct prescan *prescan = &trace->prescan;

	table_add_row(table);
	table_string(table, "side", side);
	table_string(table, "file", trace->file.name);
	put_command(table, header->command);
	put_known(table, "host", header->origin.hostname);
	put_known(table, "kernel", header->origin.release);
	put_known(table, "arch", header->origin.arch);
	table_u64(table, "cpus", header->origin.cpus ? CELL_COUNT : CELL_EMPTY,
		  header->origin.cpus);
	if (header->origin.wall_offset && prescan->times.start)
		put_date(table, prescan->times.start + header->origin.wall_offset);
	table_u64(table, "duration_ns", CELL_TIME, prescan->times.end - prescan->times.start);
	table_string(table, "event", trace->events.profile_name);
	table_u64(table, "samples", CELL_COUNT, prescan->samples);
	table_u64(table, "markers", CELL_COUNT, prescan->markers);
	table_u64(table, "lost_markers", CELL_COUNT, prescan->lost_markers);
	table_u64(table, "lost_records", CELL_COUNT, prescan->lost_records);
	table_u64(table, "missing_processes", CELL_COUNT, header->missing_count);
	table_u64(table, "is_damaged", CELL_COUNT, trace->is_damaged);
	table_u64(table, "is_filtered", CELL_COUNT, filter_is_set(&trace->filter));
	table_u64(table, "is_redacted", CELL_COUNT, trace->file.redactor != NULL);
}
