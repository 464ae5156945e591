// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/span_detail.h"
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"
#include "output/units.h"

#define BAR_WIDTH 50
#define FUNCTIONS_WITH_CALLERS 5
#define CALLERS_EACH 3

/* On a terminal, which has the rest in one line each. */
#define SLOWEST_IN_FULL 3

struct tables {
	struct table *summary;
	struct table *histogram;
	struct table *slowest;
	struct table *inside;
	struct table *functions;
	struct table *callers;
	struct table *waits;
};

/* One group's share of the tables. */
struct state {
	const struct tables *tables;
	const struct trace *trace;
	struct detail_group *group;
	const struct name *name;
	const char *title;
};

#define HEADING_AND_GROUP                  \
	{ NULL, "", PANEL_HEADING },       \
	{                                  \
		"group", NULL, PANEL_FIRST \
	}

static const struct column summary_columns[] = {
	{ NULL, "SPAN", PANEL_EVERY },
	{ "name", NULL, PANEL_FIRST },
	{ "group", NULL, PANEL_FIRST },
	{},
};

static const struct column histogram_columns[] = {
	HEADING_AND_GROUP,
	{ "from_ns", "FROM", PANEL_FIRST },
	{ "until_ns", "UNTIL", PANEL_FIRST },
	{ "count", "COUNT", PANEL_FIRST },
	{ NULL, "", PANEL_FIRST },
	{},
};

static const struct column slowest_columns[] = {
	HEADING_AND_GROUP,
	{ "rank", NULL, PANEL_FIRST },
	{ "value", "VALUE", PANEL_FIRST },
	{ "duration_ns", "DURATION", PANEL_FIRST },
	{ "on_cpu_ns", "ON-CPU", PANEL_FIRST },
	{ "blocked_ns", "BLOCKED", PANEL_FIRST },
	{ "preempted_ns", "PREEMPTED", PANEL_FIRST },
	{ "samples", "SAMPLES", PANEL_FIRST },
	{ "pid", NULL, PANEL_FIRST },
	{ "tid", "TID", PANEL_FIRST },
	{ "start_ns", "START", PANEL_FIRST },
	{},
};

static const struct column inside_columns[] = {
	HEADING_AND_GROUP,
	{ "rank", NULL, PANEL_FIRST },
	{ "offset_ns", "AT", PANEL_FIRST },
	{ "duration_ns", "DURATION", PANEL_FIRST },
	{ "kind", "KIND", PANEL_FIRST },
	{ "value", "VALUE", PANEL_FIRST },
	{ "text", "TEXT", PANEL_FIRST },
	{},
};

static const struct column callers_columns[] = {
	HEADING_AND_GROUP,
	{ "share", "SHARE", PANEL_FIRST },
	{ "samples", "SAMPLES", PANEL_FIRST },
	{ "function", "FUNCTION", PANEL_FIRST },
	{ "callers", "CALLED FROM", PANEL_FIRST },
	{},
};

static const struct column waits_columns[] = {
	HEADING_AND_GROUP,
	{ "blocked_ns", "BLOCKED", PANEL_FIRST },
	{ "count", "WAITS", PANEL_FIRST },
	{ "where", "IN", PANEL_FIRST },
	{},
};

static void start_row(struct table *table, const struct state *state, const char *heading)
{
	table_printf(table, "%s %s", heading, state->title);
	table_name(table, state->group->group);
}

static void put_histogram(const struct state *state)
{
	g_autoptr(GArray) buckets = aggregate_histogram(&state->group->aggregate);
	struct table *table = state->tables->histogram;
	uint64_t most = 1;

	array_for_each(const struct bucket, bucket, buckets)
		most = MAX(most, bucket->count);
	array_for_each(const struct bucket, bucket, buckets) {
		g_autofree char *bar =
			g_strnfill((bucket->count * BAR_WIDTH + most - 1) / most, '#');

		start_row(table, state,
			  trace_is_tail_sampled(state->trace) ? "Durations of only the kept" :
								"Durations of");
		table_whole(table, CELL_TIME, bucket->from);
		table_whole(table, CELL_TIME, bucket->until);
		table_whole(table, CELL_COUNT, bucket->count);
		table_string(table, bar);
	}
}

static void start_inside_row(const struct state *state, const struct instance *instance,
			     unsigned int rank)
{
	struct table *table = state->tables->inside;

	table_printf(table, "Inside %s %" PRIu64 ", number %u of the slowest (%s)", state->title,
		     instance->value, rank, units_time((double)instance_duration(instance)).text);
	table_name(table, state->group->group);
	table_whole(table, CELL_ID, rank);
}

static void put_inside(const struct state *state, const struct instance *instance,
		       unsigned int rank)
{
	const struct child_events *child_events = instance->view;
	struct table *table = state->tables->inside;

	array_for_each(const struct child_event, child_event, child_events->first) {
		size_t len;
		const char *text = g_bytes_get_data(child_event->text, &len);

		start_inside_row(state, instance, rank);
		table_difference(table, CELL_EXTRA_TIME,
				 (int64_t)(child_event->time - instance->start));
		if (child_event->kind == PERFMARK_KIND_SPAN)
			table_whole(table, CELL_TIME, child_event->duration);
		else
			table_empty(table);
		table_string(table, marker_kind_name(child_event->kind));
		if (child_event->kind == PERFMARK_KIND_GAUGE)
			table_difference(table, CELL_LEVEL, (int64_t)child_event->value);
		else
			table_whole(table, CELL_VALUE, child_event->value);
		table_text(table, len ? text : "", len);
	}
	if (!child_events->left_out)
		return;

	start_inside_row(state, instance, rank);
	table_empty(table);
	table_empty(table);
	table_string(table, "more");
	table_whole(table, CELL_VALUE, child_events->left_out);
	table_string(table, "that are not listed");
}

static void put_labels(struct table *table, const struct instance *instance)
{
	g_autofree char *labels = instance_describe_labels(instance);

	table_string(table, labels);
}

static void put_slowest(const struct state *state, enum format format)
{
	const struct event_roles *events = &state->trace->events;
	struct table *table = state->tables->slowest;
	unsigned int rank = 0;

	pointers_for_each(const struct instance, instance, state->group->slowest) {
		start_row(table, state, "The slowest of");
		table_whole(table, CELL_ID, ++rank);
		table_whole(table, CELL_VALUE, instance->value);
		table_whole(table, CELL_TIME, instance_duration(instance));
		states_put(table, instance, STATE_UNATTENDED);
		samples_put(table, instance);
		table_whole(table, CELL_ID, instance->pid);
		table_whole(table, CELL_ID, instance->tid);
		table_whole(table, CELL_INSTANT, instance->start);
		counters_put(table, events, instance->has_counts ? instance->counts : NULL);
		put_labels(table, instance);
		if (instance->view && (format != FORMAT_TABLE || rank <= SLOWEST_IN_FULL))
			put_inside(state, instance, rank);
	}
}

static void put_callers(const struct state *state, const GArray *costs,
			const struct profile *profile, const struct function *function)
{
	g_autoptr(GPtrArray) paths = profile_callers(costs, function);
	struct table *table = state->tables->callers;

	for (unsigned int i = 0; i < MIN(paths->len, CALLERS_EACH); i++) {
		const struct path *path = g_ptr_array_index(paths, i);
		g_autofree char *name = function_describe(function);

		start_row(table, state, "Callers of the hottest functions in");
		table_real(table, CELL_SHARE,
			   (double)path->amount / (double)MAX(profile->weight, 1));
		table_whole(table, CELL_COUNT, path->count);
		table_string(table, name);
		table_string(table, path->text);
	}
}

static void put_profile(const struct state *state, unsigned int top)
{
	const GArray *costs = costs_compact(&state->group->aggregate.costs);
	g_autofree char *heading = g_strconcat("The profile of ", state->title, NULL);
	g_autoptr(GPtrArray) waits = profile_waits(costs);
	struct profile profile;

	profile_init(&profile, costs);
	functions_put(state->tables->functions, state->trace, &profile, top, heading,
		      state->name->text, state->group->group);
	for (unsigned int i = 0; i < MIN(profile.functions.all->len, FUNCTIONS_WITH_CALLERS); i++) {
		const struct hot_function *hot = g_ptr_array_index(profile.functions.all, i);

		if (hot->self >= profile.weight / 100)
			put_callers(state, costs, &profile, hot->function);
	}
	profile_release(&profile);

	for (unsigned int i = 0; i < MIN(waits->len, top); i++) {
		const struct path *wait = g_ptr_array_index(waits, i);

		start_row(state->tables->waits, state, "The waits of");
		table_whole(state->tables->waits, CELL_TIME, wait->amount);
		table_whole(state->tables->waits, CELL_COUNT, wait->count);
		table_string(state->tables->waits, wait->text);
	}
}

static void put_groups(struct document *document, const struct span_detail *detail,
		       unsigned int top)
{
	const struct trace *trace = detail->trace;
	struct tables tables;

	tables.summary = document_table(document, "spans", summary_columns);
	tables.histogram = document_table(document, "histogram", histogram_columns);
	tables.slowest = document_table(document, "slowest", slowest_columns);
	tables.inside = document_table(document, "inside", inside_columns);
	tables.functions = functions_table(document, "functions", "name");
	tables.callers = document_table(document, "callers", callers_columns);
	tables.waits = document_table(document, "waits", waits_columns);
	aggregate_add_columns(tables.summary, trace, PANEL_FIRST);
	counters_add_columns(tables.slowest, &trace->events, PANEL_FIRST);
	table_add_column(tables.slowest, (struct column){ "labels", "LABELS", PANEL_FIRST });

	pointers_for_each(struct detail_group, group, detail->groups.all) {
		g_autofree char *title = span_title(trace, detail->name, group->group);
		const struct state state = { &tables, trace, group, detail->name, title };

		table_string(tables.summary, title);
		table_name(tables.summary, detail->name);
		table_name(tables.summary, group->group);
		aggregate_put(tables.summary, trace, &group->aggregate);
		aggregate_note(document, trace, &group->aggregate);
		if (group->aggregate.count) {
			put_histogram(&state);
			put_slowest(&state, document->format);
			put_profile(&state, top);
		}
	}
}

int view_span(struct document *document, struct trace *trace, const char *name, unsigned int top)
{
	struct span_detail detail;
	const int err = span_detail_build(&detail, trace, name, top);

	if (!err) {
		selection_put(document, trace);
		put_groups(document, &detail, top);
		trace_note(document, trace);
	}
	span_detail_release(&detail);
	return err;
}
