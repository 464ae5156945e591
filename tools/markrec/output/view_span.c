// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/focus.h"
#include "base/array.h"
#include "output/caveats.h"
#include "output/span_columns.h"
#include "output/units.h"
#include "output/views.h"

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
struct part {
	const struct tables *tables;
	const struct study *study;
	struct focus_group *group;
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

static void start_row(struct table *table, const struct part *part, const char *heading)
{
	table_printf(table, "%s %s", heading, part->title);
	table_name(table, part->group->group);
}

static void put_histogram(const struct part *part)
{
	g_autoptr(GArray) buckets = focus_histogram(&part->group->figures);
	struct table *table = part->tables->histogram;
	uint64_t most = 1;

	array_for_each(const struct bucket, bucket, buckets)
		most = MAX(most, bucket->count);
	array_for_each(const struct bucket, bucket, buckets) {
		g_autofree char *bar =
			g_strnfill((bucket->count * BAR_WIDTH + most - 1) / most, '#');

		start_row(table, part,
			  study_is_selection(part->study) ? "Durations of only the kept" :
							    "Durations of");
		table_whole(table, CELL_TIME, bucket->from);
		table_whole(table, CELL_TIME, bucket->until);
		table_whole(table, CELL_COUNT, bucket->count);
		table_string(table, bar);
	}
}

static void start_inside_row(const struct part *part, const struct instance *instance,
			     unsigned int rank)
{
	struct table *table = part->tables->inside;

	table_printf(table, "Inside %s %" PRIu64 ", number %u of the slowest (%s)", part->title,
		     instance->value, rank, units_time((double)instance_duration(instance)).text);
	table_name(table, part->group->group);
	table_whole(table, CELL_ID, rank);
}

static void put_inside(const struct part *part, const struct instance *instance, unsigned int rank)
{
	const struct happenings *happenings = instance->view;
	struct table *table = part->tables->inside;

	array_for_each(const struct happening, happening, happenings->first) {
		size_t len;
		const char *text = g_bytes_get_data(happening->text, &len);

		start_inside_row(part, instance, rank);
		table_difference(table, CELL_EXTRA_TIME,
				 (int64_t)(happening->time - instance->start));
		if (happening->kind == PERFMARK_KIND_SPAN)
			table_whole(table, CELL_TIME, happening->duration);
		else
			table_empty(table);
		table_string(table, marker_kind_name(happening->kind));
		if (happening->kind == PERFMARK_KIND_GAUGE)
			table_difference(table, CELL_LEVEL, (int64_t)happening->value);
		else
			table_whole(table, CELL_VALUE, happening->value);
		table_text(table, len ? text : "", len);
	}
	if (!happenings->left_out)
		return;

	start_inside_row(part, instance, rank);
	table_empty(table);
	table_empty(table);
	table_string(table, "more");
	table_whole(table, CELL_VALUE, happenings->left_out);
	table_string(table, "that are not listed");
}

static void put_labels(struct table *table, const struct instance *instance)
{
	g_autofree char *labels = instance_describe_labels(instance);

	table_string(table, labels);
}

static void put_slowest(const struct part *part, enum format format)
{
	const struct events *events = &part->study->events;
	struct table *table = part->tables->slowest;
	unsigned int rank = 0;

	pointers_for_each(const struct instance, instance, part->group->slowest) {
		start_row(table, part, "The slowest of");
		table_whole(table, CELL_ID, ++rank);
		table_whole(table, CELL_VALUE, instance->value);
		table_whole(table, CELL_TIME, instance_duration(instance));
		parts_put(table, instance, PART_UNATTENDED);
		samples_put(table, instance);
		table_whole(table, CELL_ID, instance->pid);
		table_whole(table, CELL_ID, instance->tid);
		table_whole(table, CELL_INSTANT, instance->start);
		counters_put(table, events, instance->has_counts ? instance->counts : NULL);
		put_labels(table, instance);
		if (instance->view && (format != FORMAT_TABLE || rank <= SLOWEST_IN_FULL))
			put_inside(part, instance, rank);
	}
}

static void put_callers(const struct part *part, const GArray *charges,
			const struct profile *profile, const struct function *function)
{
	g_autoptr(GPtrArray) paths = profile_callers(charges, function);
	struct table *table = part->tables->callers;

	for (unsigned int i = 0; i < MIN(paths->len, CALLERS_EACH); i++) {
		const struct path *path = g_ptr_array_index(paths, i);
		g_autofree char *name = function_describe(function);

		start_row(table, part, "Callers of the hottest functions in");
		table_real(table, CELL_SHARE,
			   (double)path->amount / (double)MAX(profile->weight, 1));
		table_whole(table, CELL_COUNT, path->count);
		table_string(table, name);
		table_string(table, path->text);
	}
}

static void put_profile(const struct part *part, unsigned int top)
{
	const GArray *charges = charges_settle(&part->group->figures.charges);
	g_autofree char *heading = g_strconcat("The profile of ", part->title, NULL);
	g_autoptr(GPtrArray) waits = profile_waits(charges);
	struct profile profile;

	profile_init(&profile, charges);
	functions_put(part->tables->functions, part->study, &profile, top, heading,
		      part->name->text, part->group->group);
	for (unsigned int i = 0; i < MIN(profile.functions.all->len, FUNCTIONS_WITH_CALLERS); i++) {
		const struct hot_function *hot = g_ptr_array_index(profile.functions.all, i);

		if (hot->self >= profile.weight / 100)
			put_callers(part, charges, &profile, hot->function);
	}
	profile_release(&profile);

	for (unsigned int i = 0; i < MIN(waits->len, top); i++) {
		const struct path *wait = g_ptr_array_index(waits, i);

		start_row(part->tables->waits, part, "The waits of");
		table_whole(part->tables->waits, CELL_TIME, wait->amount);
		table_whole(part->tables->waits, CELL_COUNT, wait->count);
		table_string(part->tables->waits, wait->text);
	}
}

static void put_groups(struct document *document, const struct focus *focus, unsigned int top)
{
	const struct study *study = focus->study;
	struct tables tables;

	tables.summary = document_table(document, "spans", summary_columns);
	tables.histogram = document_table(document, "histogram", histogram_columns);
	tables.slowest = document_table(document, "slowest", slowest_columns);
	tables.inside = document_table(document, "inside", inside_columns);
	tables.functions = functions_table(document, "functions", "name");
	tables.callers = document_table(document, "callers", callers_columns);
	tables.waits = document_table(document, "waits", waits_columns);
	figures_add_columns(tables.summary, study, PANEL_FIRST);
	counters_add_columns(tables.slowest, &study->events, PANEL_FIRST);
	table_add_column(tables.slowest, (struct column){ "labels", "LABELS", PANEL_FIRST });

	pointers_for_each(struct focus_group, group, focus->groups.all) {
		g_autofree char *title = span_title(study, focus->name, group->group);
		const struct part part = { &tables, study, group, focus->name, title };

		table_string(tables.summary, title);
		table_name(tables.summary, focus->name);
		table_name(tables.summary, group->group);
		figures_put(tables.summary, study, &group->figures);
		figures_note(document, study, &group->figures);
		if (group->figures.count) {
			put_histogram(&part);
			put_slowest(&part, document->format);
			put_profile(&part, top);
		}
	}
}

int view_span(struct document *document, struct study *study, const char *name, unsigned int top)
{
	struct focus focus;
	const int err = focus_build(&focus, study, name, top);

	if (!err) {
		selection_put(document, study);
		put_groups(document, &focus, top);
		study_note(document, study);
	}
	focus_release(&focus);
	return err;
}
