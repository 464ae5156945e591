// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/columns.h"
#include "output/units.h"

#define HOTTEST 3
#define HOTTEST_NAME_MAX 60

static const char *const state_keys[STATE_COUNT] = {
	[STATE_ON_CPU] = "on_cpu_ns",
	[STATE_BLOCKED] = "blocked_ns",
	[STATE_PREEMPTED] = "preempted_ns",
	[STATE_UNATTENDED] = "unattended_ns",
};

void table_name(struct table *table, const char *key, const struct name *name)
{
	table_text(table, key, name ? name->text : NULL, name ? name->len : 0);
}

char *site_text(const struct call_path *path, const struct name *span)
{
	GString *text = g_string_new(NULL);

	if (!path)
		g_string_printf(text, "span '%s'", span->text);
	for (; path; path = path->caller)
		g_string_append_printf(text, "%s%s", path->label->text, path->caller ? " <- " : "");
	return g_string_free(text, FALSE);
}

char *span_title(const struct trace *trace, const struct name *name, const struct name *group)
{
	const char *text = name->len ? name->text : "(no text)";

	if (group && trace->group_keys)
		return g_strdup_printf("%s [%s]", text, group->text);
	return group ? g_strdup_printf("%s [%s=%s]", text, trace->group_by, group->text) :
		       g_strdup(text);
}

void states_put(struct table *table, const struct instance *instance, enum thread_state end)
{
	if (instance->status || instance->kind == SPAN_COMPLETE)
		return;
	for (enum thread_state state = 0; state < end; state++)
		if (state != STATE_UNATTENDED || instance_may_be_unattended(instance))
			table_u64(table, state_keys[state],
				  instance->has_states ? CELL_TIME : CELL_NOT_COUNTED,
				  instance->state_ns[state]);
}

void runqueue_add_column(struct table *table, const struct event_roles *events)
{
	if (events->has_wakeups)
		table_add_column(table, "runqueue_ns", "RUNQUEUE", PANEL_FIRST);
}

void runqueue_put(struct table *table, const struct event_roles *events, bool is_timed, uint64_t ns)
{
	if (events->has_wakeups && is_timed)
		table_u64(table, "runqueue_ns", CELL_TIME, ns);
}

void samples_put(struct table *table, const struct instance *instance)
{
	if (!instance->status && instance->kind != SPAN_COMPLETE)
		table_u64(table, "samples", CELL_COUNT, instance->samples);
}

void counters_add_columns(struct table *table, const struct event_roles *events, enum panel panel)
{
	for (unsigned int i = 0; i < events->counter_count; i++)
		table_add_column(table, events->counters[i]->name, events->counters[i]->name,
				 panel);
}

void counters_put(struct table *table, const struct event_roles *events, const uint64_t *counts)
{
	for (unsigned int i = 0; i < events->counter_count; i++) {
		if (counts && attr_can_count(&events->counters[i]->attr))
			table_u64(table, events->counters[i]->name, CELL_COUNT, counts[i]);
		else
			table_u64(table, events->counters[i]->name, CELL_NOT_COUNTED, 0);
	}
}

void aggregate_add_columns(struct table *table, const struct trace *trace, enum panel samples_panel)
{
	static const struct column times[] = {
		{ .key = "count", .title = "COUNT" },
		{ .key = "total_ns", .title = "TOTAL" },
		{ .key = "self_ns", .title = "SELF" },
		{ .key = "mean_ns" },
		{ .key = "p50_ns", .title = "P50" },
		{ .key = "p90_ns", .title = "P90" },
		{ .key = "p99_ns", .title = "P99" },
		{ .key = "max_ns", .title = "MAX" },
		{ .key = "on_cpu_ns", .title = "ON-CPU" },
		{ .key = "blocked_ns", .title = "BLOCKED" },
		{ .key = "preempted_ns", .title = "PREEMPTED" },
		{ .key = "unattended_ns", .title = "UNATTENDED" },
		{ .key = "timed" },
		{ .key = "counted", .panel = PANEL_SECOND },
		{},
	};
	const struct event_roles *events = &trace->events;

	table_add_columns(table, times);
	table_add_column(table, "samples", "SAMPLES", samples_panel);
	for (enum span_status status = SPAN_DOUBLED; status < SPAN_INHERITED; status++) {
		g_autofree char *title = g_ascii_strup(span_status_name(status), -1);

		table_add_column(table, span_status_name(status), g_intern_string(title),
				 PANEL_FOURTH);
	}
	table_add_column(table, "forked", "FORKED", PANEL_FOURTH);
	runqueue_add_column(table, events);
	counters_add_columns(table, events, PANEL_SECOND);
	for (const struct rate *rate = events->rates; rate < events->rates + events->rate_count;
	     rate++)
		table_add_column(table, rate->name, rate->name, PANEL_SECOND);
	if (events->counter_count)
		table_add_column(table, "counted_share", "TIME COUNTED", PANEL_SECOND);
}

static void put_durations(struct table *table, const struct aggregate *aggregate,
			  bool is_tail_sampled)
{
	table_u64(table, "total_ns", CELL_TIME, aggregate->total_ns);
	table_u64(table, "self_ns", CELL_TIME, aggregate->self_ns);
	/* Tail sampling keeps a biased set of instances, whose mean and percentiles would mislead. */
	if (!is_tail_sampled) {
		table_u64(table, "mean_ns", CELL_TIME, aggregate_mean(aggregate));
		table_u64(table, "p50_ns", CELL_TIME, aggregate_percentile(aggregate, 50));
		table_u64(table, "p90_ns", CELL_TIME, aggregate_percentile(aggregate, 90));
		table_u64(table, "p99_ns", CELL_TIME, aggregate_percentile(aggregate, 99));
	}
	table_u64(table, "max_ns", CELL_TIME, aggregate_percentile(aggregate, 100));
}

static void put_rates(struct table *table, const struct event_roles *events,
		      const struct aggregate *aggregate)
{
	for (const struct rate *rate = events->rates; rate < events->rates + events->rate_count;
	     rate++) {
		if (!aggregate->counted)
			table_u64(table, rate->name, CELL_NOT_COUNTED, 0);
		else if (aggregate->counts[rate->under])
			table_real(table, rate->name, rate->is_share ? CELL_SHARE : CELL_REAL,
				   (double)aggregate->counts[rate->over] /
					   (double)aggregate->counts[rate->under]);
	}
}

void aggregate_put(struct table *table, const struct trace *trace,
		   const struct aggregate *aggregate)
{
	/* A complete span has only its start and end: no thread states and no samples. */
	const bool was_tracked = aggregate->kinds & ~(1U << SPAN_COMPLETE);
	const struct event_roles *events = &trace->events;

	table_u64(table, "count", CELL_COUNT, aggregate->count);
	if (aggregate->count)
		put_durations(table, aggregate, trace_is_tail_sampled(trace));
	for (enum thread_state state = 0; was_tracked && state < STATE_COUNT; state++)
		if (state != STATE_UNATTENDED || aggregate->may_be_unattended)
			table_u64(table, state_keys[state],
				  aggregate->timed ? CELL_TIME : CELL_NOT_COUNTED,
				  aggregate->state_ns[state]);
	runqueue_put(table, events, aggregate->timed, aggregate->runqueue_ns);
	table_u64(table, "timed", CELL_COUNT, aggregate->timed);
	table_u64(table, "counted", CELL_COUNT, aggregate->counted);
	if (was_tracked && events->profile)
		table_u64(table, "samples", CELL_COUNT, aggregate->samples);

	for (enum span_status status = SPAN_DOUBLED; status < SPAN_INHERITED; status++)
		table_u64(table, span_status_name(status), CELL_ERROR_COUNT,
			  aggregate->statuses[status]);
	table_u64(table, "forked", CELL_ERROR_COUNT, aggregate->forked);
	if (aggregate->count) {
		counters_put(table, events, aggregate->counted ? aggregate->counts : NULL);
		put_rates(table, events, aggregate);
	}
	if (events->counter_count && aggregate->counted &&
	    aggregate->counted_ns < aggregate->total_ns)
		table_real(table, "counted_share", CELL_SHARE,
			   (double)aggregate->counted_ns / (double)aggregate->total_ns);
}

char *profile_hottest(const struct profile *profile)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(profile->functions.all->len, HOTTEST); i++) {
		const struct hot_function *hot = g_ptr_array_index(profile->functions.all, i);
		const char *name = hot->function->label->text;

		/* The rest are only callers. */
		if (!hot->samples)
			break;
		g_string_append_printf(
			text, "%s%.*s%s %s", i ? ", " : "", HOTTEST_NAME_MAX, name,
			strlen(name) > HOTTEST_NAME_MAX ? "..." : "",
			units_share((double)hot->self / (double)MAX(profile->weight, 1)).text);
	}
	return g_string_free(text, !text->len);
}

struct table *functions_table(struct document *document, const char *name, const char *span_key)
{
	const struct column columns[] = {
		{ COLUMN_HEADING },
		{ .key = span_key },
		{ .key = "group" },
		{ .key = "share", .title = "SELF" },
		{ .key = "inclusive_share", .title = "INCLUSIVE" },
		{ .key = "samples", .title = "SAMPLES" },
		{ .key = "function", .title = "FUNCTION" },
		{ .key = "object" },
		{ .key = "file", .title = "OBJECT", .is_display_only = true },
		{},
	};

	return document_table(document, name, columns);
}

void functions_put(struct table *table, const struct trace *trace, const struct profile *profile,
		   unsigned int top, const char *heading, const char *span_key, const char *span,
		   const struct name *group)
{
	const double weight = (double)MAX(profile->weight, 1);

	pointers_for_each(const struct hot_function, hot, profile->functions.all) {
		const char *file = strrchr(hot->function->dso, '/');

		if (!top-- || !hot->samples)
			break;
		table_add_row(table);
		table_string(table, "heading", heading);
		table_string(table, span_key, span);
		table_name(table, "group", group);
		table_real(table, "share", CELL_SHARE, (double)hot->self / weight);
		if (trace->stacks.has_callers)
			table_real(table, "inclusive_share", CELL_SHARE,
				   (double)hot->inclusive / weight);
		table_u64(table, "samples", CELL_COUNT, hot->samples);
		table_string(table, "function", hot->function->name);
		table_string(table, "object", hot->function->dso);
		table_string(table, "file", file ? file + 1 : hot->function->dso);
	}
}
