// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "output/report/columns.h"
#include "output/report/instance_causes.h"
#include "output/report/notes.h"
#include "output/report/report.h"

#define WALL_TIME_FORM "2001-09-09T01:46:40.000000000Z"

struct instances_view {
	struct document *document;
	struct table *table;
	const struct trace *trace;
	const struct name *name; /* or NULL for all */
	struct instance_causes *causes; /* NULL without --slow */
	uint64_t listed;

	/* The indexes of columns whose keys depend on the recording. */
	unsigned int first_label;
	unsigned int runqueue;
	unsigned int hostname;
	unsigned int wall_time;
	unsigned int first_of_causes;

	/* Most instances begin in the same second as the one before. */
	time_t second;
	char wall_text[sizeof(WALL_TIME_FORM)];
};

static const struct column columns[] = {
	{ .key = "name", .title = "NAME" },
	{ .key = "value", .title = "VALUE" },
	{ .key = "pid", .title = "PID" },
	{ .key = "tid", .title = "TID" },
	{ .key = "start_ns", .title = "START" },
	{ .key = "duration_ns", .title = "DURATION" },
	{ .key = "samples", .title = "SAMPLES" },
	{ .key = "self_ns" },
	{ .key = "on_cpu_ns", .title = "ON-CPU" },
	{ .key = "blocked_ns", .title = "BLOCKED" },
	{ .key = "preempted_ns", .title = "PREEMPTED" },
	{ .key = "unattended_ns", .title = "UNATTENDED" },
	{ .key = "status", .title = "STATUS" },
	{ .key = "forked" },
	{ .key = "kind" },
	{ .key = "parent" },
	{ .key = "depth" },
	{ .key = "group", .title = "GROUP" },
	{},
};

static const char *column_key(const struct instances_view *view, unsigned int column)
{
	return table_column(view->table, column)->key;
}

/* RFC 3339, since most JSON readers would round a count of nanoseconds. */
static const char *wall_text(struct instances_view *view, uint64_t ns)
{
	const time_t second = (time_t)(ns / NSEC_PER_SEC);
	char *text = view->wall_text;

	if (second != view->second || !*text)
		strftime(text, sizeof(view->wall_text), "%FT%T.000000000Z",
			 gmtime_r(&second, &(struct tm){}));
	view->second = second;
	for (char *digit = text + sizeof(WALL_TIME_FORM) - 3; *digit != '.'; digit--, ns /= 10)
		*digit = (char)('0' + ns % 10);
	return text;
}

static void put_late_cells(struct instances_view *view, const struct instance *instance)
{
	const struct origin *origin = &view->trace->file.header->origin;
	struct table *table = view->table;

	if (view->trace->events.has_wakeups && instance->has_states)
		table_u64(table, column_key(view, view->runqueue), CELL_TIME,
			  instance->runqueue_ns);
	if (*origin->hostname)
		table_string(table, column_key(view, view->hostname), origin->hostname);
	if (origin->wall_offset)
		table_string(table, column_key(view, view->wall_time),
			     wall_text(view, instance->start + origin->wall_offset));
	if (view->causes)
		instance_causes_put(view->causes, table, table_column(table, view->first_of_causes),
				    instance);
}

static int put_instance(void *context, struct instance *instance)
{
	struct instances_view *view = context;
	const struct trace *trace = view->trace;
	struct table *table = view->table;
	unsigned int label = view->first_label;

	if (view->name && instance->name != view->name)
		return 0;

	table_add_row(table);
	table_name(table, "name", instance->name);
	table_u64(table, "value", CELL_VALUE, instance->value);
	table_u64(table, "pid", CELL_ID, instance->pid);
	table_u64(table, "tid", CELL_ID, instance->tid);
	table_u64(table, "start_ns", CELL_TIMESTAMP, instance->start);
	table_u64(table, "duration_ns", instance->status ? CELL_EMPTY : CELL_TIME,
		  instance_duration(instance));
	samples_put(table, instance);
	table_u64(table, "self_ns", instance->status ? CELL_EMPTY : CELL_TIME,
		  instance_self(instance));
	states_put(table, instance, STATE_COUNT);
	table_string(table, "status", span_status_name(instance->status));
	table_u64(table, "forked", CELL_COUNT, instance->has_forked);
	table_string(table, "kind", span_kind_name(instance->kind));
	table_name(table, "parent", instance->parent ? instance->parent->name : NULL);
	table_u64(table, "depth", CELL_ID, instance->depth);
	table_name(table, "group", instance->group);
	pointers_for_each(const struct name, key, trace->prescan.label_keys)
		table_name(table, column_key(view, label++), instance_label(instance, key));
	counters_put(table, &trace->events, instance->has_counts ? instance->counts : NULL);
	put_late_cells(view, instance);

	view->listed++;
	document_stream(view->document);
	return view->document->sink->error;
}

static bool is_taken(const struct table *table, const struct event_roles *events, const char *key)
{
	array_for_each(const struct column, column, table->columns)
		if (!strcmp(column->key, key))
			return true;
	for (unsigned int i = 0; i < events->counter_count; i++)
		if (!strcmp(events->counters[i]->name, key))
			return true;
	return false;
}

/* Returns the key, with the prefix before it as often as it takes to be no other column's. */
static const char *free_key(const struct instances_view *view, const char *prefix, const char *key)
{
	g_autoptr(GString) name = g_string_new(key);

	while (is_taken(view->table, &view->trace->events, name->str))
		g_string_prepend(name, prefix);
	return g_intern_string(name->str);
}

/*
 * Release 0.1 gave labels and counters their places and names. So later columns follow them, and
 * give way to a label with the same key. Returns the column's index.
 */
static unsigned int add_late_column(const struct instances_view *view, const char *key,
				    const char *title)
{
	const char *own_key = free_key(view, "markrec:", key);

	if (strcmp(own_key, key) != 0)
		document_note(view->document,
			      "The column %s is the recording's label or counter. markrec's is %s.",
			      key, own_key);
	table_add_column(view->table, own_key, title, PANEL_FIRST);
	return view->table->columns->len - 1;
}

static void add_columns(struct instances_view *view)
{
	const struct trace *trace = view->trace;

	view->table = document_table(view->document, "instances", columns);
	view->first_label = view->table->columns->len;
	pointers_for_each(const struct name, label, trace->prescan.label_keys) {
		const char *key = free_key(view, "label:", label->text);

		table_add_column(view->table, key, key, PANEL_FIRST);
	}
	counters_add_columns(view->table, &trace->events, PANEL_FIRST);

	if (trace->events.has_wakeups)
		view->runqueue = add_late_column(view, "runqueue_ns", "RUNQUEUE");
	view->hostname = add_late_column(view, "hostname", NULL);
	view->wall_time = add_late_column(view, "wall_time", NULL);
	view->first_of_causes = view->table->columns->len;
	for (const struct column *each = instance_cause_columns; view->causes && each->key; each++)
		add_late_column(view, each->key, each->title);
}

static int list_instances(struct document *document, struct trace *trace, const struct name *name,
			  struct instance_causes *causes)
{
	struct instances_view view = { document, .trace = trace, .name = name, .causes = causes };
	int err;

	add_columns(&view);
	err = trace_replay(trace,
			   &(struct observer){ &view, NEED_LABELS, .instance = put_instance }, 1);
	if (!view.listed)
		document_note(document, filter_is_set(&trace->filter) ?
						"No span passes the filters." :
						"The recording has no spans.");
	trace_note(document, trace);
	return err;
}

int report_instances(struct document *document, struct trace *trace, const char *name)
{
	const struct name *span = name ? intern_string(trace->names, name) : NULL;
	const int err = span ? trace_require_span(trace, span) : 0;

	return err ?: list_instances(document, trace, span, NULL);
}

int report_slow_instances(struct document *document, struct trace *trace, const char *name,
			  struct threshold above)
{
	struct instance_causes *causes;
	int err = instance_causes_find(&causes, document, trace, name, above);

	err = err ?: list_instances(document, trace, intern_string(trace->names, name), causes);
	instance_causes_free(causes);
	return err;
}
