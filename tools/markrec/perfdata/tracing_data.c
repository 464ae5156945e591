// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "perfdata/tracing_data.h"

#define TRACING_MAGIC "\027\010Dtracing"
#define COUNTERS_FIELD "counters"
#define MAX_FORMAT (64 << 10)
#define TRACING_MAGIC_SIZE (sizeof(TRACING_MAGIC) - 1)

/* perf has no use for ftrace's page header, but the header must parse. */
static const char page_format[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

static const char common_fields[] =
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";

static void format_add_fields(GString *format)
{
	for (int i = 0; i < MARKER_FIELD_COUNT; i++) {
		const unsigned int size = marker_record_layout.fields[i].size;

		if (i == MARKER_TEXT)
			g_string_append(format, "\tfield:__data_loc char[]");
		else
			g_string_append_printf(format, "\tfield:u%u", size * 8);
		g_string_append_printf(format, " %s;\toffset:%u;\tsize:%u;\tsigned:0;\n",
				       marker_field_name(i), marker_record_layout.fields[i].offset,
				       size);
	}
}

static void format_add_counters(GString *format, const struct header *header)
{
	pointers_for_each(const struct event, event, header->events)
		if (event->layout.counters_offset)
			g_string_append_printf(
				format, "\tfield:u8 %s[%zu];\toffset:%u;\tsize:%zu;\tsigned:0;\n",
				COUNTERS_FIELD, sizeof(struct perfmark_counters),
				event->layout.counters_offset, sizeof(struct perfmark_counters));
}

/* The print format gives the same text as the module's tracepoint. */
static void format_add_print(GString *format)
{
	g_autofree char *negative =
		g_strdup_printf("((REC->kind == %d) && (REC->value >> 63))", PERFMARK_KIND_GAUGE);

	g_string_append(format, "print fmt: \"%s %s%llu %s");
	for (const struct marker_flag_name *each = marker_flag_names; each->flag; each++)
		g_string_append(format, "%s");
	g_string_append(format, "\", __print_symbolic(REC->kind");
	for (int kind = 0; kind < PERFMARK_KIND_COUNT; kind++)
		g_string_append_printf(format, ", { %d, \"%s\" }", kind, marker_kind_name(kind));
	g_string_append_printf(format, "), %s ? \"-\" : \"\"", negative);
	g_string_append_printf(format, ", %s ? (0 - REC->value) : REC->value", negative);
	g_string_append(format, ", __get_str(text)");
	for (const struct marker_flag_name *each = marker_flag_names; each->flag; each++)
		g_string_append_printf(format, ", (REC->flags & %d) ? \" [%s]\" : \"\"", each->flag,
				       each->name);
	g_string_append_c(format, '\n');
}

static char *marker_format(const struct header *header)
{
	GString *format = g_string_new(NULL);

	g_string_printf(format, "name: %s\nID: %d\nformat:\n%s\n", MARKER_NAME,
			MARKER_TRACEPOINT_ID, common_fields);
	format_add_fields(format);
	format_add_counters(format, header);
	g_string_append_c(format, '\n');
	format_add_print(format);
	return g_string_free(format, FALSE);
}

static void put_file(GByteArray *out, const char *contents)
{
	bytes_put_u64(out, strlen(contents));
	bytes_put(out, contents, strlen(contents));
}

static bool has_new_format(const struct header *header, unsigned int index)
{
	const struct event *event = header_event(header, index);

	for (unsigned int i = 0; i < index && event->format; i++)
		if (!g_strcmp0(header_event(header, i)->format, event->format))
			return false;
	return event->format;
}

static void put_system(GByteArray *out, const char *system, const char *format)
{
	bytes_put_string(out, system, 1);
	bytes_put_u32(out, 1); /* its events */
	put_file(out, format);
}

/* A system may come more than once. */
static void put_systems(GByteArray *out, const struct header *header)
{
	g_autofree char *markers = marker_format(header);
	uint32_t count = 1;

	for (unsigned int i = 0; i < header->events->len; i++)
		count += has_new_format(header, i);
	bytes_put_u32(out, count);
	put_system(out, MARKER_SYSTEM, markers);
	for (unsigned int i = 0; i < header->events->len; i++) {
		g_autofree char *system = event_system(header_event(header, i));

		if (has_new_format(header, i))
			put_system(out, system, header_event(header, i)->format);
	}
}

void tracing_data_write(const struct header *header, GByteArray *out)
{
	const uint8_t machine[] = { G_BYTE_ORDER == G_BIG_ENDIAN, sizeof(long) };

	bytes_put(out, TRACING_MAGIC, TRACING_MAGIC_SIZE);
	bytes_put_string(out, "0.6", 1);
	bytes_put(out, machine, sizeof(machine));
	bytes_put_u32(out, (uint32_t)getpagesize());
	bytes_put_string(out, "header_page", 1);
	put_file(out, page_format);
	bytes_put_string(out, "header_event", 1);
	put_file(out, "");
	bytes_put_u32(out, 0); /* ftrace's own formats */
	put_systems(out, header);
	bytes_put_u32(out, 0); /* kallsyms */
	bytes_put_u32(out, 0); /* printk formats */
	bytes_put_u64(out, 0); /* saved command names */
}

/* Returns the number after the label, or -1. */
static long number_after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found ? strtol(found + strlen(label), NULL, 10) : -1;
}

/* Not through libtraceevent, which crashes on a damaged format. Returns false for such a format. */
static bool layout_parse(const char *format, struct marker_layout *layout)
{
	const long counters = number_after(strstr(format, " " COUNTERS_FIELD "["), "offset:");

	for (int i = 0; i < MARKER_FIELD_COUNT; i++) {
		g_autofree char *name = g_strdup_printf(" %s;", marker_field_name(i));
		const char *field = strstr(format, name);
		const long offset = number_after(field, "offset:"),
			   size = number_after(field, "size:");

		if (offset < 0 || offset > UINT16_MAX || size < 1 || size > (long)sizeof(uint64_t))
			return false;
		layout->fields[i].offset = (uint16_t)offset;
		layout->fields[i].size = (uint16_t)size;
	}
	layout->counters_offset = (uint16_t)MAX(counters, 0);
	return true;
}

/* Returns the offset of the field with that " name;" and size, or -1. */
static long field_offset(const char *format, const char *name, long size)
{
	const char *field = strstr(format, name);
	const long offset = number_after(field, "offset:");

	return number_after(field, "size:") == size && offset <= UINT16_MAX ? offset : -1;
}

static void find_wakeup_fields(struct event *event)
{
	const long tid_at = field_offset(event->format, " pid;", sizeof(uint32_t));
	const long flags_at = field_offset(event->format, " common_flags;", sizeof(uint8_t));
	const long waker_at = field_offset(event->format, " common_pid;", sizeof(uint32_t));

	event->is_wakeup = tid_at >= 0 && flags_at >= 0 && waker_at >= 0;
	event->wakeup_layout.waker_at = (uint16_t)waker_at;
	event->wakeup_layout.tid_at = (uint16_t)tid_at;
	event->wakeup_layout.flags_at = (uint16_t)flags_at;
}

static void set_interned_format(struct event *event, const char *format)
{
	event->format = format;
	if (format && event->attr.sample_type & PERF_SAMPLE_RAW &&
	    g_str_has_prefix(format, "name: " WAKEUP_NAME "\n"))
		find_wakeup_fields(event);
}

void event_set_format(struct header *header, struct event *event, const char *format)
{
	set_interned_format(event, header_intern_format(header, format));
}

/* Returns a table from each tracepoint's id to a GPtrArray of the events that have it. */
static GHashTable *tracepoints_by_id(const struct header *header)
{
	GHashTable *table = g_hash_table_new_full(hash_u64, g_int64_equal, NULL,
						  (GDestroyNotify)g_ptr_array_unref);

	pointers_for_each(struct event, event, header->events) {
		if (event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		if (!g_hash_table_contains(table, &event->attr.config))
			g_hash_table_insert(table, &event->attr.config, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(table, &event->attr.config), event);
	}
	return table;
}

/* The first format with an id wins, and removes that id's events from the waiting table. */
/* For a file without its events' descriptions, which are read later and replace this name. */
static void name_tracepoint(struct event *event, const char *system, const char *first_line)
{
	char name[NAME_MAX + 1];

	if (sscanf(first_line, "name: %255s", name) != 1)
		return;
	g_free(event->name);
	event->name = g_strdup_printf("%.*s:%s", NAME_MAX, system, name);
}

static bool read_format(struct header *header, GHashTable *waiting, const char *system,
			const char *format)
{
	const bool is_marker = !strcmp(system, MARKER_SYSTEM) &&
			       g_str_has_prefix(format, "name: " MARKER_NAME "\n");
	const int64_t id = number_after(format, "\nID: ");
	const GPtrArray *events = g_hash_table_lookup(waiting, &id);
	g_autofree char *first_line = g_strndup(format, MIN(strcspn(format, "\n"), NAME_MAX));
	struct marker_layout layout = {};
	const char *interned;

	if (is_marker && (id < 0 || !layout_parse(format, &layout)))
		return false;
	if (!events || (!is_marker && strlen(format) > MAX_FORMAT))
		return true;

	interned = is_marker ? NULL : header_intern_format(header, format);
	pointers_for_each(struct event, event, events) {
		name_tracepoint(event, system, first_line);
		event->is_marker = is_marker;
		event->layout = layout;
		set_interned_format(event, interned);
	}
	g_hash_table_remove(waiting, &id);
	return true;
}

static void read_system(struct header *header, GHashTable *waiting, struct cursor *in,
			const char *system)
{
	for (uint32_t left = cursor_u32(in); left && !in->overrun; left--) {
		const uint64_t size = cursor_u64(in);
		const char *text = cursor_take(in, size);
		g_autofree char *format = text ? g_strndup(text, size) : NULL;

		if (format && !read_format(header, waiting, system, format))
			in->overrun = true;
	}
}

void tracing_data_read(struct header *header, struct cursor *in)
{
	g_autoptr(GHashTable) waiting = tracepoints_by_id(header);

	cursor_take(in, TRACING_MAGIC_SIZE);
	cursor_string(in); /* version */
	cursor_take(in, 2 + sizeof(uint32_t)); /* byte order, size of long, page size */
	for (int i = 0; i < 2; i++) { /* header_page and header_event */
		cursor_string(in);
		cursor_take(in, cursor_u64(in));
	}

	read_system(header, waiting, in, "ftrace");
	for (uint32_t left = cursor_u32(in); left && !in->overrun; left--)
		read_system(header, waiting, in, cursor_string(in));
}
