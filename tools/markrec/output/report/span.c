// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/span_detail.h"
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"
#include "output/report/show_command.h"
#include "output/units.h"

#define BAR_WIDTH 50
#define FUNCTIONS_WITH_CALLERS 5
#define CALLERS_EACH 3

/* The contents of any further instance are minor rows. */
#define SLOWEST_IN_FULL 3

struct span_view {
	const struct span_detail *detail;
	const struct trace *trace;
	const struct name *name;
	struct table *summary;
	struct table *histogram;
	struct table *slowest;
	struct table *inside;
	struct table *functions;
	struct table *callers;
	struct table *waits;

	/* The group whose rows are being added. */
	struct detail_group *group;
	const char *title;
};

static const struct column summary_columns[] = {
	{ .key = "title", .title = "SPAN", .panel = PANEL_EVERY, .is_display_only = true },
	{ .key = "name" },
	{ .key = "group" },
	{},
};

static const struct column histogram_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "from_ns", .title = "FROM" },
	{ .key = "until_ns", .title = "UNTIL" },
	{ .key = "count", .title = "COUNT" },
	{ .key = "bar", .title = "", .is_display_only = true, .is_drawing = true },
	{},
};

static const struct column slowest_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "rank" },
	{ .key = "value", .title = "VALUE" },
	{ .key = "duration_ns", .title = "DURATION" },
	{ .key = "on_cpu_ns", .title = "ON-CPU" },
	{ .key = "blocked_ns", .title = "BLOCKED" },
	{ .key = "preempted_ns", .title = "PREEMPTED" },
	{ .key = "samples", .title = "SAMPLES" },
	{ .key = "pid" },
	{ .key = "tid", .title = "TID" },
	{ .key = "start_ns", .title = "START" },
	{},
};

static const struct column inside_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "rank" },
	{ .key = "offset_ns", .title = "AT" },
	{ .key = "duration_ns", .title = "DURATION" },
	{ .key = "kind", .title = "KIND" },
	{ .key = "value", .title = "VALUE" },
	{ .key = "text", .title = "TEXT" },
	{},
};

static const struct column callers_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "share", .title = "SHARE" },
	{ .key = "samples", .title = "SAMPLES" },
	{ .key = "function", .title = "FUNCTION" },
	{ .key = "callers", .title = "CALLED FROM" },
	{},
};

static const struct column waits_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "blocked_ns", .title = "BLOCKED" },
	{ .key = "count", .title = "WAITS" },
	{ .key = "where", .title = "IN" },
	{},
};

static void start_row(struct table *table, const struct span_view *view, const char *heading)
{
	table_add_row(table);
	table_printf(table, "heading", "%s %s", heading, view->title);
	table_name(table, "group", view->group->group);
}

static void put_histogram(const struct span_view *view)
{
	g_autoptr(GArray) buckets = aggregate_histogram(&view->group->aggregate);
	struct table *table = view->histogram;
	uint64_t most = 1;

	array_for_each(const struct bucket, bucket, buckets)
		most = MAX(most, bucket->count);
	array_for_each(const struct bucket, bucket, buckets) {
		g_autofree char *bar =
			g_strnfill((bucket->count * BAR_WIDTH + most - 1) / most, '#');

		start_row(table, view,
			  trace_is_tail_sampled(view->trace) ?
				  "Durations of the kept instances of" :
				  "Durations of");
		table_u64(table, "from_ns", CELL_TIME, bucket->from);
		table_u64(table, "until_ns", CELL_TIME, bucket->until);
		table_u64(table, "count", CELL_COUNT, bucket->count);
		table_string(table, "bar", bar);
	}
}

static void start_inside_row(const struct span_view *view, const struct instance *instance,
			     unsigned int rank)
{
	struct table *table = view->inside;

	table_add_row(table);
	table_printf(table, "heading", "Inside %s %" PRIu64 ", number %u of the slowest (%s)",
		     view->title, instance->value, rank,
		     units_time((double)instance_duration(instance)).text);
	table_name(table, "group", view->group->group);
	table_u64(table, "rank", CELL_ID, rank);
}

static void put_inside(const struct span_view *view, const struct instance *instance,
		       unsigned int rank)
{
	const struct child_events *child_events = span_detail_inside(view->detail, instance);
	struct table *table = view->inside;

	array_for_each(const struct child_event, child_event, child_events->first) {
		size_t len;
		const char *text = g_bytes_get_data(child_event->text, &len);

		start_inside_row(view, instance, rank);
		table_s64(table, "offset_ns", CELL_TIME_DELTA,
			  (int64_t)(child_event->time - instance->start));
		if (child_event->kind == PERFMARK_KIND_SPAN)
			table_u64(table, "duration_ns", CELL_TIME, child_event->duration);
		table_string(table, "kind", marker_kind_name(child_event->kind));
		if (child_event->kind == PERFMARK_KIND_GAUGE)
			table_s64(table, "value", CELL_GAUGE, (int64_t)child_event->value);
		else
			table_u64(table, "value", CELL_VALUE, child_event->value);
		table_text(table, "text", len ? text : "", len);
	}
	if (!child_events->left_out)
		return;

	start_inside_row(view, instance, rank);
	table_string(table, "kind", "more");
	table_u64(table, "value", CELL_VALUE, child_events->left_out);
	table_string(table, "text", "that are not listed");
}

static void put_slowest(const struct span_view *view, bool has_minor_rows)
{
	const struct event_roles *events = &view->trace->events;
	struct table *table = view->slowest;
	unsigned int rank = 0;

	pointers_for_each(const struct instance, instance, view->group->slowest) {
		g_autofree char *labels = instance_describe_labels(instance);

		start_row(table, view, "The slowest of");
		table_u64(table, "rank", CELL_ID, ++rank);
		table_u64(table, "value", CELL_VALUE, instance->value);
		table_u64(table, "duration_ns", CELL_TIME, instance_duration(instance));
		states_put(table, instance, STATE_UNATTENDED);
		samples_put(table, instance);
		table_u64(table, "pid", CELL_ID, instance->pid);
		table_u64(table, "tid", CELL_ID, instance->tid);
		table_u64(table, "start_ns", CELL_TIMESTAMP, instance->start);
		counters_put(table, events, instance->has_counts ? instance->counts : NULL);
		table_string(table, "labels", labels);
		if (span_detail_inside(view->detail, instance) &&
		    (has_minor_rows || rank <= SLOWEST_IN_FULL))
			put_inside(view, instance, rank);
	}
}

static void put_callers(const struct span_view *view, const GArray *costs,
			const struct profile *profile, const struct function *function)
{
	g_autoptr(GPtrArray) paths = profile_callers(costs, function, &view->detail->trace->stacks);
	struct table *table = view->callers;

	for (unsigned int i = 0; i < MIN(paths->len, CALLERS_EACH); i++) {
		const struct site *site = g_ptr_array_index(paths, i);
		g_autofree char *callers = site_text(site->path, NULL);

		start_row(table, view, "Callers of the hottest functions in");
		table_real(table, "share", CELL_SHARE,
			   (double)site->amount / (double)MAX(profile->weight, 1));
		table_u64(table, "samples", CELL_COUNT, site->count);
		table_string(table, "function", function->label->text);
		table_string(table, "callers", callers);
	}
}

static void put_profile(const struct span_view *view, unsigned int top)
{
	const GArray *costs = costs_compact(&view->group->aggregate.costs);
	g_autofree char *heading = g_strconcat("The profile of ", view->title, NULL);
	g_autoptr(GPtrArray) waits = profile_waits(costs);
	struct profile profile;

	profile_init(&profile, costs);
	functions_put(view->functions, view->trace, &profile, top, heading, "name",
		      view->name->text, view->group->group);
	for (unsigned int i = 0; i < MIN(profile.functions.all->len, FUNCTIONS_WITH_CALLERS); i++) {
		const struct hot_function *hot = g_ptr_array_index(profile.functions.all, i);

		if (hot->self >= profile.weight / 100)
			put_callers(view, costs, &profile, hot->function);
	}
	profile_release(&profile);

	for (unsigned int i = 0; i < MIN(waits->len, top); i++) {
		const struct site *wait = g_ptr_array_index(waits, i);
		g_autofree char *where = site_text(wait->path, wait->span);

		start_row(view->waits, view, "The waits of");
		table_u64(view->waits, "blocked_ns", CELL_TIME, wait->amount);
		table_u64(view->waits, "count", CELL_COUNT, wait->count);
		table_string(view->waits, "where", where);
	}
}

/* Of the groups, only the first few: their lines would otherwise push the report off the screen. */
static void suggest_show(struct document *document, const struct span_view *view)
{
	const struct instance *slowest = g_ptr_array_index(view->group->slowest, 0);
	g_autofree char *command = show_command(view->trace, view->name, &view->detail->values,
						slowest->value, slowest->start);

	if (document->commands->len < SLOWEST_IN_FULL)
		document_suggest(document, command);
}

static void put_groups(struct document *document, const struct span_detail *detail,
		       unsigned int top)
{
	const struct trace *trace = detail->trace;
	struct span_view view = { .detail = detail, .trace = trace, .name = detail->name };

	view.summary = document_table(document, "spans", summary_columns);
	view.histogram = document_table(document, "histogram", histogram_columns);
	view.slowest = document_table(document, "slowest", slowest_columns);
	view.inside = document_table(document, "inside", inside_columns);
	view.functions = functions_table(document, "functions", "name");
	view.callers = document_table(document, "callers", callers_columns);
	view.waits = document_table(document, "waits", waits_columns);
	aggregate_add_columns(view.summary, trace, PANEL_FIRST);
	counters_add_columns(view.slowest, &trace->events, PANEL_FIRST);
	table_add_column(view.slowest, "labels", "LABELS", PANEL_FIRST);

	pointers_for_each(struct detail_group, group, detail->groups.all) {
		g_autofree char *title = span_title(trace, detail->name, group->group);

		view.group = group;
		view.title = title;
		table_add_row(view.summary);
		table_string(view.summary, "title", title);
		table_name(view.summary, "name", detail->name);
		table_name(view.summary, "group", group->group);
		aggregate_put(view.summary, trace, &group->aggregate);
		aggregate_note(document, trace, &group->aggregate);
		if (group->aggregate.count) {
			put_histogram(&view);
			put_slowest(&view, document_includes(document, CONTENT_MINOR_ROWS));
			put_profile(&view, top);
			suggest_show(document, &view);
		}
	}
}

int report_span(struct document *document, struct trace *trace, const char *name, unsigned int top)
{
	struct span_detail detail;
	const int err = span_detail_build(&detail, trace, name, top);

	if (!err) {
		keep_rules_put(document, trace);
		put_groups(document, &detail, top);
		trace_note(document, trace);
	}
	span_detail_release(&detail);
	return err;
}
