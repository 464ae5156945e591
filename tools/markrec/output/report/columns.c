// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/columns.h"

void table_name(struct table *table, const struct name *name)
{
	table_text(table, name ? name->text : NULL, name ? name->len : 0);
}

char *span_title(const struct trace *trace, const struct name *name, const struct name *group)
{
	const char *text = name->len ? name->text : "(no text)";

	return group ? g_strdup_printf("%s [%s=%s]", text, trace->group_by, group->text) :
		       g_strdup(text);
}

void states_put(struct table *table, const struct instance *instance, enum thread_state end)
{
	for (enum thread_state state = 0; state < end; state++) {
		if (instance->status || instance->kind == INSTANCE_COMPLETE ||
		    (state == STATE_UNATTENDED && instance->kind != INSTANCE_ASYNC))
			table_empty(table);
		else if (instance->has_states)
			table_whole(table, CELL_TIME, instance->state_ns[state]);
		else
			table_not_counted(table);
	}
}

void samples_put(struct table *table, const struct instance *instance)
{
	if (instance->status || instance->kind == INSTANCE_COMPLETE)
		table_empty(table);
	else
		table_whole(table, CELL_COUNT, instance->samples);
}

void counters_add_columns(struct table *table, const struct event_roles *events, enum panel panel)
{
	for (unsigned int i = 0; i < events->counter_count; i++) {
		const char *name = events->counters[i]->name;

		table_add_column(table, (struct column){ name, name, panel });
	}
}

void counters_put(struct table *table, const struct event_roles *events, const uint64_t *counts)
{
	for (unsigned int i = 0; i < events->counter_count; i++) {
		if (counts && event_can_count(events->counters[i]))
			table_whole(table, CELL_COUNT, counts[i]);
		else
			table_not_counted(table);
	}
}

void aggregate_add_columns(struct table *table, const struct trace *trace, enum panel of_samples)
{
	static const struct column times[] = {
		{ "count", "COUNT", PANEL_FIRST },
		{ "total_ns", "TOTAL", PANEL_FIRST },
		{ "self_ns", "SELF", PANEL_FIRST },
		{ "mean_ns", NULL, PANEL_FIRST },
		{ "p50_ns", "P50", PANEL_FIRST },
		{ "p90_ns", "P90", PANEL_FIRST },
		{ "p99_ns", "P99", PANEL_FIRST },
		{ "max_ns", "MAX", PANEL_FIRST },
		{ "on_cpu_ns", "ON-CPU", PANEL_FIRST },
		{ "blocked_ns", "BLOCKED", PANEL_FIRST },
		{ "preempted_ns", "PREEMPTED", PANEL_FIRST },
		{ "unattended_ns", "UNATTENDED", PANEL_FIRST },
		{ "timed", NULL, PANEL_FIRST },
		{ "counted", NULL, PANEL_SECOND },
		{},
	};
	const struct event_roles *events = &trace->events;

	table_add_columns(table, times);
	table_add_column(table, (struct column){ "samples", "SAMPLES", of_samples });
	for (enum span_status status = SPAN_DOUBLED; status < SPAN_INHERITED; status++) {
		g_autofree char *title = g_ascii_strup(span_status_name(status), -1);

		table_add_column(table,
				 (struct column){ span_status_name(status), title, PANEL_FOURTH });
	}
	table_add_column(table, (struct column){ "forked", "FORKED", PANEL_FOURTH });
	counters_add_columns(table, events, PANEL_SECOND);
	for (const struct rate *rate = events->rates; rate < events->rates + events->rate_count;
	     rate++)
		table_add_column(table, (struct column){ rate->name, rate->name, PANEL_SECOND });
}

static void put_empty(struct table *table, unsigned int count)
{
	while (count--)
		table_empty(table);
}

/* A selection's mean and percentiles would be those of no real set of instances. */
static void put_durations(struct table *table, const struct aggregate *aggregate,
			  bool is_tail_sampled)
{
	static const double percents[] = { 50, 90, 99, 100 };

	table_whole(table, CELL_COUNT, aggregate->count);
	if (!aggregate->count) {
		put_empty(table, 3 + G_N_ELEMENTS(percents));
		return;
	}
	table_whole(table, CELL_TIME, aggregate->total_ns);
	table_whole(table, CELL_TIME, aggregate->self_ns);
	table_whole(table, is_tail_sampled ? CELL_EMPTY : CELL_TIME, aggregate_mean(aggregate));
	for (size_t i = 0; i < G_N_ELEMENTS(percents); i++)
		table_whole(table, is_tail_sampled && percents[i] < 100 ? CELL_EMPTY : CELL_TIME,
			    aggregate_percentile(aggregate, percents[i]));
}

static void put_rates(struct table *table, const struct event_roles *events,
		      const struct aggregate *aggregate)
{
	for (const struct rate *rate = events->rates; rate < events->rates + events->rate_count;
	     rate++) {
		if (!aggregate->counted)
			table_not_counted(table);
		else if (!aggregate->counts[rate->under])
			table_empty(table);
		else
			table_real(table, rate->is_share ? CELL_SHARE : CELL_REAL,
				   (double)aggregate->counts[rate->over] /
					   (double)aggregate->counts[rate->under]);
	}
}

void aggregate_put(struct table *table, const struct trace *trace,
		   const struct aggregate *aggregate)
{
	const bool was_watched = aggregate->kinds & ~(1U << INSTANCE_COMPLETE);
	const bool has_async = aggregate->kinds & 1U << INSTANCE_ASYNC;
	const struct event_roles *events = &trace->events;

	put_durations(table, aggregate, trace_is_tail_sampled(trace));
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		if (!was_watched || (state == STATE_UNATTENDED && !has_async))
			table_empty(table);
		else if (aggregate->timed)
			table_whole(table, CELL_TIME, aggregate->state_ns[state]);
		else
			table_not_counted(table);
	}
	table_whole(table, CELL_COUNT, aggregate->timed);
	table_whole(table, CELL_COUNT, aggregate->counted);
	if (was_watched && events->profile)
		table_whole(table, CELL_COUNT, aggregate->samples);
	else
		table_empty(table);

	for (enum span_status status = SPAN_DOUBLED; status < SPAN_INHERITED; status++)
		table_whole(table, CELL_MISHAPS, aggregate->statuses[status]);
	table_whole(table, CELL_MISHAPS, aggregate->forked);
	if (!aggregate->count) {
		put_empty(table, events->counter_count + events->rate_count);
		return;
	}
	counters_put(table, events, aggregate->counted ? aggregate->counts : NULL);
	put_rates(table, events, aggregate);
}

struct table *functions_table(struct document *document, const char *name, const char *span_key)
{
	const struct column columns[] = {
		{ NULL, "", PANEL_HEADING },
		{ span_key, NULL, PANEL_FIRST },
		{ "group", NULL, PANEL_FIRST },
		{ "share", "SELF", PANEL_FIRST },
		{ "inclusive_share", "INCLUSIVE", PANEL_FIRST },
		{ "samples", "SAMPLES", PANEL_FIRST },
		{ "function", "FUNCTION", PANEL_FIRST },
		{ "object", NULL, PANEL_FIRST },
		{ NULL, "OBJECT", PANEL_FIRST },
		{},
	};

	return document_table(document, name, columns);
}

void functions_put(struct table *table, const struct trace *trace, const struct profile *profile,
		   unsigned int top, const char *heading, const char *span,
		   const struct name *group)
{
	const double weight = (double)MAX(profile->weight, 1);

	pointers_for_each(const struct hot_function, hot, profile->functions.all) {
		const char *file = strrchr(hot->function->dso, '/');

		if (!top-- || !hot->samples)
			break;
		table_string(table, heading);
		table_string(table, span);
		table_name(table, group);
		table_real(table, CELL_SHARE, (double)hot->self / weight);
		if (trace->stacks.has_callers)
			table_real(table, CELL_SHARE, (double)hot->inclusive / weight);
		else
			table_empty(table);
		table_whole(table, CELL_COUNT, hot->samples);
		table_string(table, hot->function->name);
		table_string(table, hot->function->dso);
		table_string(table, file ? file + 1 : hot->function->dso);
	}
}
