// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/array.h"
#include "base/clock.h"
#include "perfdata/header.h"

static void event_free(void *data)
{
	struct event *event = data;

	g_array_unref(event->ids);
	g_free(event->name);
	g_free(event);
}

static void keep_rule_clear(void *rule)
{
	g_free(((struct keep_rule *)rule)->span);
}

static void missing_clear(void *data)
{
	struct missing_process *process = data;

	g_free(process->name);
	g_free(process->reason);
}

GArray *keep_rules_new(void)
{
	GArray *array = array_of(struct keep_rule);

	g_array_set_clear_func(array, keep_rule_clear);
	return array;
}

struct origin origin_here(void)
{
	struct origin origin = {};
	struct utsname names = {};

	uname(&names);
	g_strlcpy(origin.hostname, names.nodename, sizeof(origin.hostname));
	g_strlcpy(origin.release, names.release, sizeof(origin.release));
	origin.wall_offset = clock_wall_offset();
	return origin;
}

struct header *header_new(void)
{
	struct header *header = g_new0(struct header, 1);

	header->keep_rules = keep_rules_new();
	header->missing = array_of(struct missing_process);
	g_array_set_clear_func(header->missing, missing_clear);
	header->formats = g_string_chunk_new(1);
	header->events = g_ptr_array_new_with_free_func(event_free);
	header->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return header;
}

void header_free(struct header *header)
{
	if (!header)
		return;

	g_ptr_array_unref(header->events);
	g_hash_table_unref(header->build_ids);
	g_array_unref(header->keep_rules);
	g_array_unref(header->missing);
	g_string_chunk_free(header->formats);
	g_strfreev(header->command);
	g_bytes_unref(header->packed_symbols);
	g_free(header);
}

void header_set_keep_rules(struct header *header, GArray *rules)
{
	g_array_unref(header->keep_rules);
	header->keep_rules = g_array_ref(rules);
	header->keeps_waits = true;
}

void header_add_missing(struct header *header, uint32_t pid, const char *name, const char *reason,
			const char *remedy)
{
	header->missing_count++;
	if (header->missing->len < MAX_MISSING)
		g_array_append_vals(
			header->missing,
			&(struct missing_process){ pid, g_strdup(name), g_strdup(reason), remedy },
			1);
}

char **header_describe_missing(const struct header *header)
{
	GPtrArray *lines = g_ptr_array_new();

	array_for_each(const struct missing_process, process, header->missing)
		g_ptr_array_add(lines, g_strdup_printf("markers of %s (pid %" PRIu32
						       ") may be missing: %s",
						       *process->name ? process->name : "a process",
						       process->pid, process->reason));
	if (header->missing_count > header->missing->len)
		g_ptr_array_add(lines,
				g_strdup_printf("markers of %" PRIu64
						" more processes may be missing",
						header->missing_count - header->missing->len));
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}

struct event *header_add_event(struct header *header, const struct perf_event_attr *attr,
			       const char *name)
{
	struct event *event = g_new0(struct event, 1);

	event->attr = *attr;
	event->name = g_strdup(name);
	event->ids = array_of(uint64_t);
	g_ptr_array_add(header->events, event);
	return event;
}

/* In the file markers are a tracepoint, which is the only raw data that perf can print. */
struct event *header_add_marker_event(struct header *header, const struct perf_event_attr *attr)
{
	struct event *event = header_add_event(header, attr, MARKER_SYSTEM ":" MARKER_NAME);

	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = MARKER_TRACEPOINT_ID;
	event->is_marker = true;
	event->attr.config1 = 0;
	event->layout = marker_record_layout;
	if (attr->config & PERFMARK_EVENT_COUNTERS)
		event->layout.counters_offset = PERFMARK_COUNTERS_OFFSET;
	return event;
}

const char *header_intern_format(struct header *header, const char *format)
{
	return format ? g_string_chunk_insert_const(header->formats, format) : NULL;
}

void header_add_build_id(struct header *header, const char *path, const struct build_id *id)
{
	g_hash_table_replace(header->build_ids, g_strdup(path), g_memdup2(id, sizeof(*id)));
}

char *event_system(const struct event *event)
{
	return g_strndup(event->name, strcspn(event->name, ":"));
}

/* Old versions of perf pad a short id with zeros, and do not keep its size. */
bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
}
