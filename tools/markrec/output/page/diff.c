// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "base/array.h"
#include "output/page/drawings.h"
#include "output/page/page.h"
#include "output/report/columns.h"

#define FUNCTIONS_LISTED 10

static const struct column function_columns[] = {
	{ .key = "function" },	     { .key = "state" },
	{ .key = "old_ns" },	     { .key = "new_ns" },
	{ .key = "change_ns" },	     { .key = "change_low_ns" },
	{ .key = "change_high_ns" }, {},
};

static void put_function(struct table *table, const struct function_change *function)
{
	table_add_row(table);
	table_name(table, "function", function->function);
	table_string(table, "state", function->is_blocked ? "blocked" : "running");
	table_u64(table, "old_ns", CELL_TIME, (uint64_t)llround(function->ns[FLAME_BEFORE]));
	table_u64(table, "new_ns", CELL_TIME, (uint64_t)llround(function->ns[FLAME_AFTER]));
	table_s64(table, "change_ns", CELL_TIME_DELTA, llround(function->change.middle));
	if (!function->has_interval)
		return;
	table_s64(table, "change_low_ns", CELL_TIME_DELTA, llround(function->change.low));
	table_s64(table, "change_high_ns", CELL_TIME_DELTA, llround(function->change.high));
}

static void put_plot(struct document *section, struct run_plot *plot, bool has_profiles)
{
	static const struct column columns[] = { { .key = "name" }, { .key = "group" }, {} };
	const struct heat_map *const maps[] = { &plot->durations[FLAME_BEFORE],
						&plot->durations[FLAME_AFTER] };
	struct table *table = document_table(section, "span", columns);

	table_add_row(table);
	table_name(table, "name", plot->name);
	table_name(table, "group", plot->group);
	heat_maps_put(section, maps, G_N_ELEMENTS(maps), false);
	if (!has_profiles || !plot->runs[FLAME_BEFORE] || !plot->runs[FLAME_AFTER])
		return;

	run_plot_compare(plot);
	flame_put(section, &plot->flame, true);
	table = document_table(section, "function_changes", function_columns);
	pointers_for_each(const struct function_change, function, plot->functions.all)
		if (table_rows(table) < FUNCTIONS_LISTED && llround(function->change.middle))
			put_function(table, function);
}

void page_diff(struct document *document, struct diff *diff)
{
	const bool is_alike = !diff->plots->are_unlike;

	pointers_for_each(struct run_plot, plot, diff->plots->spans.all)
		put_plot(document_section(document, "plot"), plot, is_alike);
	if (diff->plots->has_more)
		document_note(document,
			      "Only the %d spans with the most time in the first runs are drawn.",
			      MAX_RUN_PLOTS);
	if (is_alike && diff->plots->lacks_waits)
		document_note(
			document,
			"So much happened during the longest instances that only their last waits have stacks. Their functions' blocked times are too low.");
	if (!is_alike)
		document_note(
			document,
			"The profiles are not compared, since only some runs have samples, samples of the kernel, stacks or context switches. Record all with the same options.");
}
