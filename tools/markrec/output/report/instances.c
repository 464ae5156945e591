// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"

struct lister {
	struct document *document;
	struct table *table;
	const struct trace *trace;
	const struct name *name; /* or NULL for all */
	uint64_t listed;
};

static const struct column columns[] = {
	{ "name", "NAME", PANEL_FIRST },
	{ "value", "VALUE", PANEL_FIRST },
	{ "pid", "PID", PANEL_FIRST },
	{ "tid", "TID", PANEL_FIRST },
	{ "start_ns", "START", PANEL_FIRST },
	{ "duration_ns", "DURATION", PANEL_FIRST },
	{ "samples", "SAMPLES", PANEL_FIRST },
	{ "self_ns", NULL, PANEL_FIRST },
	{ "on_cpu_ns", "ON-CPU", PANEL_FIRST },
	{ "blocked_ns", "BLOCKED", PANEL_FIRST },
	{ "preempted_ns", "PREEMPTED", PANEL_FIRST },
	{ "unattended_ns", "UNATTENDED", PANEL_FIRST },
	{ "status", "STATUS", PANEL_FIRST },
	{ "forked", NULL, PANEL_FIRST },
	{ "kind", NULL, PANEL_FIRST },
	{ "parent", NULL, PANEL_FIRST },
	{ "depth", NULL, PANEL_FIRST },
	{ "group", "GROUP", PANEL_FIRST },
	{},
};

static int put_instance(void *context, struct instance *instance)
{
	struct lister *lister = context;
	const struct trace *trace = lister->trace;
	struct table *table = lister->table;

	if (lister->name && instance->name != lister->name)
		return 0;

	table_name(table, instance->name);
	table_whole(table, CELL_VALUE, instance->value);
	table_whole(table, CELL_ID, instance->pid);
	table_whole(table, CELL_ID, instance->tid);
	table_whole(table, CELL_INSTANT, instance->start);
	table_whole(table, instance->status ? CELL_EMPTY : CELL_TIME, instance_duration(instance));
	samples_put(table, instance);
	table_whole(table, instance->status ? CELL_EMPTY : CELL_TIME, instance_self(instance));
	states_put(table, instance, STATE_COUNT);
	table_string(table, span_status_name(instance->status));
	table_whole(table, CELL_COUNT, instance->has_forked);
	table_string(table, instance_kind_name(instance->kind));
	table_name(table, instance->parent ? instance->parent->name : NULL);
	table_whole(table, CELL_ID, instance->depth);
	table_name(table, instance->group);
	pointers_for_each(const struct name, key, trace->prescan.label_keys)
		table_name(table, instance_label(instance, key));
	counters_put(table, &trace->events, instance->has_counts ? instance->counts : NULL);

	lister->listed++;
	document_stream(lister->document);
	return lister->document->sink->error;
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

static void add_label_column(struct table *table, const struct event_roles *events, const char *key)
{
	g_autoptr(GString) name = g_string_new(key);

	while (is_taken(table, events, name->str))
		g_string_prepend(name, "label:");
	table_add_column(table, (struct column){ name->str, name->str, PANEL_FIRST });
}

int view_instances(struct document *document, struct trace *trace, const char *name)
{
	struct lister lister = {
		.document = document,
		.table = document_table(document, "instances", columns),
		.trace = trace,
		.name = name ? intern_string(trace->names, name) : NULL,
	};
	int err = name ? trace_require_span(trace, lister.name) : 0;

	if (err)
		return err;

	pointers_for_each(const struct name, key, trace->prescan.label_keys)
		add_label_column(lister.table, &trace->events, key->text);
	counters_add_columns(lister.table, &trace->events, PANEL_FIRST);

	err = trace_replay(trace,
			   &(struct observer){ &lister, NEED_LABELS, .instance = put_instance });
	if (!lister.listed)
		document_note(document, filter_is_set(&trace->filter) ?
						"No span passes the filters." :
						"The recording has no spans.");
	trace_note(document, trace);
	return err;
}
