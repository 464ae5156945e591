// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"
#include "output/report/show_steps.h"
#include "output/report/show_text.h"
#include "output/units.h"

#define FUNCTIONS_LISTED 10
#define OMITTED_NAMES_LISTED 10

static const struct column instance_columns[] = {
	{ .key = "title", .title = "SPAN", .is_display_only = true },
	{ .key = "name" },
	{ .key = "value", .title = "VALUE" },
	{ .key = "kind" },
	{ .key = "status" },
	{ .key = "duration_ns", .title = "DURATION" },
	{ .key = "self_ns" },
	{ .key = "on_cpu_ns", .title = "ON-CPU" },
	{ .key = "blocked_ns", .title = "BLOCKED" },
	{ .key = "preempted_ns", .title = "PREEMPTED" },
	{ .key = "unattended_ns", .title = "UNATTENDED" },
	{ .key = "runqueue_ns", .title = "RUNQUEUE" },
	{ .key = "steal_ns" },
	{ .key = "samples", .title = "SAMPLES" },
	{ .key = "matches" },
	{ .key = "start_ns", .title = "START", .panel = PANEL_SECOND },
	{ .key = "pid", .title = "PID", .panel = PANEL_SECOND },
	{ .key = "tid", .title = "TID", .panel = PANEL_SECOND },
	{ .key = "comm", .title = "THREAD", .panel = PANEL_SECOND },
	{ .key = "parent", .title = "INSIDE", .panel = PANEL_SECOND },
	{ .key = "labels", .title = "LABELS", .panel = PANEL_SECOND },
	{},
};

static const struct column omission_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "count", .title = "COUNT" },
	{ .key = "total_ns", .title = "TOTAL" },
	{ .key = "samples", .title = "SAMPLES" },
	{ .key = "step", .title = "STEP" },
	{ .key = "name", .title = "NAME" },
	{},
};

static void put_instance(struct document *document, const struct waterfall *waterfall,
			 uint64_t matches)
{
	const struct instance *instance = waterfall->root->instance;
	const struct event_roles *events = &waterfall->trace->events;
	struct table *table = document_table(document, "instance", instance_columns);
	g_autofree char *title = span_title(waterfall->trace, instance->name, NULL);
	g_autofree char *labels = instance_describe_labels(instance);
	const enum cell_kind time = instance->status ? CELL_EMPTY : CELL_TIME;

	counters_add_columns(table, events, PANEL_THIRD);
	table_add_row(table);
	table_string(table, "title", title);
	table_name(table, "name", instance->name);
	table_u64(table, "value", CELL_VALUE, instance->value);
	table_string(table, "kind", span_kind_name(instance->kind));
	table_string(table, "status", span_status_name(instance->status));
	table_u64(table, "duration_ns", time, instance_duration(instance));
	table_u64(table, "self_ns", time, instance_self(instance));
	states_put(table, instance, STATE_COUNT);
	runqueue_put(table, events, instance->has_states, instance->runqueue_ns);
	table_u64(table, "steal_ns", waterfall->steal_ns ? CELL_TIME : CELL_EMPTY,
		  waterfall->steal_ns);
	samples_put(table, instance);
	table_u64(table, "matches", CELL_COUNT, matches);
	table_u64(table, "start_ns", CELL_TIMESTAMP, instance->start);
	table_u64(table, "pid", CELL_ID, instance->pid);
	table_u64(table, "tid", CELL_ID, instance->tid);
	table_string(table, "comm", waterfall->comm);
	table_name(table, "parent", instance->parent ? instance->parent->name : NULL);
	table_string(table, "labels", labels);
	counters_put(table, events, instance->has_counts ? instance->counts : NULL);
}

static void put_omission(struct table *table, const struct omission *omission)
{
	if (!omission->count)
		return;
	table_add_row(table);
	table_string(table, "heading", "Left out above, where --top N shows more");
	table_u64(table, "count", CELL_COUNT, omission->count);
	if (omission->kind == STEP_RUN)
		table_u64(table, "samples", CELL_COUNT, omission->samples);
	else if (omission->kind != STEP_MARKER)
		table_u64(table, "total_ns", CELL_TIME, omission->ns);
	table_string(table, "step", step_kind_name(omission->kind));
	table_name(table, "name", omission->name);
}

/* The spans beyond the first few names share a row without a name. */
static void put_omissions(struct document *document, const struct steps *steps)
{
	struct table *table = document_table(document, "left_out", omission_columns);
	struct omission other_spans = { .kind = STEP_SPAN };

	pointers_for_each(const struct omission, omission, steps->omissions.all) {
		if (omission->kind == STEP_SPAN && table_rows(table) < OMITTED_NAMES_LISTED) {
			put_omission(table, omission);
		} else if (omission->kind == STEP_SPAN) {
			other_spans.count += omission->count;
			other_spans.ns += omission->ns;
		}
	}
	put_omission(table, &other_spans);
	pointers_for_each(const struct omission, omission, steps->omissions.all)
		if (omission->kind != STEP_SPAN)
			put_omission(table, omission);
}

static void put_profile(struct document *document, struct waterfall *waterfall)
{
	struct profile profile;

	profile_init(&profile, costs_compact(&waterfall->costs));
	functions_put(functions_table(document, "functions", "name"), waterfall->trace, &profile,
		      FUNCTIONS_LISTED, "What it ran", "name",
		      waterfall->root->instance->name->text, NULL);
	profile_release(&profile);
}

static void note_choice(struct document *document, const struct choice *choice,
			const struct instance_query *query, bool is_filtered)
{
	const struct instance *instance = choice->instance;
	const char *which = instance->status ? "longest" : "slowest";
	const char *filtered = is_filtered || query->start.end ? " that pass the filters" : "";

	if (choice->matches > 1 && query->has_value)
		document_note(
			document,
			"%s instances%s have the value %" PRIu64
			". This is the %s of them. Choose another with --start, --tid or --time.",
			units_count(choice->matches).text, filtered, query->value, which);
	else if (choice->matches > 1)
		document_note(document, "This is the %s of %s instances%s.", which,
			      units_count(choice->matches).text, filtered);
	if (choice->longest_ns > instance_duration(instance))
		document_note(
			document,
			"Incomplete instances were passed over: %s, of which one was open for %s.",
			units_count(choice->incomplete).text,
			units_time((double)choice->longest_ns).text);
}

static void note_instance(struct document *document, const struct waterfall *waterfall)
{
	const struct instance *instance = waterfall->root->instance;

	pointers_for_each(const struct step, step, waterfall->in_order)
		if (step->kind == STEP_SPAN && step->instance->status)
			document_note(
				document,
				"A span with status '%s' %s. It has no duration, and its bar covers only what was recorded of it.",
				span_status_name(step->instance->status),
				span_status_meaning(step->instance->status));
	if (instance->kind == SPAN_COMPLETE)
		document_note(
			document,
			"This span is from perf_marker_span(), which gives only its start and its end.");
	if (instance->has_lost_records)
		document_note(
			document,
			"Records were lost during this instance, so steps may be missing, and waits may be too long.");
	if (instance->has_forked)
		document_note(document,
			      "This instance forked. Its child process's work is left out.");
}

static void put_tables(struct document *document, struct waterfall *waterfall, uint64_t matches)
{
	put_instance(document, waterfall, matches);
	show_steps_put(document, waterfall);
	put_omissions(document, &waterfall->steps);
	put_profile(document, waterfall);
}

void report_waterfall(struct document *document, struct waterfall *waterfall)
{
	put_tables(document, waterfall, 1);
	note_instance(document, waterfall);
	waits_note(document, waterfall);
}

static int show_choice(struct document *document, struct waterfalls *waterfalls,
		       const struct choice *choice, const struct instance_query *query,
		       unsigned int top)
{
	struct waterfall *waterfall =
		waterfalls_add(waterfalls, instance_id_of(choice->instance), top);
	const struct observer observer = waterfalls_start(waterfalls);
	struct trace *trace = waterfalls->trace;
	const int err = trace_replay(trace, &observer, 1) ?: waterfalls_finish(waterfalls);

	if (err)
		return err;
	put_tables(document, waterfall, choice->matches);
	note_choice(document, choice, query, filter_is_set(&trace->filter));
	note_instance(document, waterfall);
	waits_note(document, waterfall);
	trace_note(document, trace);
	return 0;
}

int report_show(struct document *document, struct trace *trace, const struct instance_query *query,
		unsigned int top)
{
	struct waterfalls waterfalls;
	struct choice choice;
	int err = choice_make(&choice, trace, query);

	waterfalls_init(&waterfalls, trace);
	err = err ?: show_choice(document, &waterfalls, &choice, query, top);
	waterfalls_release(&waterfalls);
	choice_release(&choice);
	return err;
}
