// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"

struct instances_view {
	struct document *document;
	struct table *table;
	const struct trace *trace;
	const struct name *name; /* or NULL for all */
	unsigned int first_label; /* the index of its column */
	uint64_t listed;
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
	runqueue_put(table, &trace->events, instance->has_states, instance->runqueue_ns);
	table_string(table, "status", span_status_name(instance->status));
	table_u64(table, "forked", CELL_COUNT, instance->has_forked);
	table_string(table, "kind", span_kind_name(instance->kind));
	table_name(table, "parent", instance->parent ? instance->parent->name : NULL);
	table_u64(table, "depth", CELL_ID, instance->depth);
	table_name(table, "group", instance->group);
	pointers_for_each(const struct name, key, trace->prescan.label_keys)
		table_name(table, table_column(table, label++)->key, instance_label(instance, key));
	counters_put(table, &trace->events, instance->has_counts ? instance->counts : NULL);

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

/* A label whose key is also the key of another column goes under "label:KEY". */
static void add_label_column(struct table *table, const struct event_roles *events, const char *key)
{
	g_autoptr(GString) name = g_string_new(key);

	while (is_taken(table, events, name->str))
		g_string_prepend(name, "label:");
	key = g_intern_string(name->str);
	table_add_column(table, key, key, PANEL_FIRST);
}

int report_instances(struct document *document, struct trace *trace, const char *name)
{
	struct instances_view view = {
		.document = document,
		.table = document_table(document, "instances", columns),
		.trace = trace,
		.name = name ? intern_string(trace->names, name) : NULL,
	};
	int err = name ? trace_require_span(trace, view.name) : 0;

	if (err)
		return err;

	runqueue_add_column(view.table, &trace->events);
	view.first_label = view.table->columns->len;
	pointers_for_each(const struct name, key, trace->prescan.label_keys)
		add_label_column(view.table, &trace->events, key->text);
	counters_add_columns(view.table, &trace->events, PANEL_FIRST);

	err = trace_replay(trace,
			   &(struct observer){ &view, NEED_LABELS, .instance = put_instance }, 1);
	if (!view.listed)
		document_note(document, filter_is_set(&trace->filter) ?
						"No span passes the filters." :
						"The recording has no spans.");
	trace_note(document, trace);
	return err;
}
