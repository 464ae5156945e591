// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/significance.h"
#include "analysis/span_tree.h"
#include "base/array.h"
#include "base/shell_quote.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"
#include "output/units.h"

/* Deeper rows are indented no further, and their paths start with "...". */
#define MAX_LEVELS 32

static char *path_of(const struct row *row)
{
	GString *path = g_string_new(row->name->text);

	for (unsigned int level = 1; row->parent && level <= MAX_LEVELS; level++) {
		row = row->parent;
		g_string_prepend(path, " > ");
		g_string_prepend(path, level < MAX_LEVELS ? row->name->text : "...");
	}
	return g_string_free(path, FALSE);
}

static void put_row(struct table *spans, struct table *functions, const struct trace *trace,
		    struct row *row, unsigned int top)
{
	const bool shows_group = !row->parent || row->parent->group != row->group;
	g_autofree char *title = span_title(trace, row->name, shows_group ? row->group : NULL);
	g_autofree char *path = path_of(row);
	g_autofree char *hottest = NULL;
	struct profile profile;

	table_add_row(spans);
	table_printf(spans, "title", "%*s%s", 2 * (int)MIN(row->depth, MAX_LEVELS), "", title);
	table_name(spans, "name", row->name);
	table_string(spans, "path", path);
	table_u64(spans, "depth", CELL_ID, row->depth);
	table_string(spans, "kind", span_kind_name(row->kind));
	table_name(spans, "group", row->group);
	aggregate_put(spans, trace, &row->aggregate);

	profile_init(&profile, costs_compact(&row->aggregate.costs));
	hottest = profile_hottest(&profile);
	table_string(spans, "hottest", hottest);
	if (functions)
		functions_put(functions, trace, &profile, top, NULL, "path", path, row->group);
	profile_release(&profile);
}

static void put_spans(struct document *document, const struct span_tree *tree, unsigned int top)
{
	const struct column columns[] = {
		{ .key = "title",
		  .title = tree->trace->prescan.has_spans ? "SPAN" : "PHASE",
		  .panel = PANEL_EVERY,
		  .is_display_only = true },
		{ .key = "name" },
		{ .key = "path" },
		{ .key = "depth" },
		{ .key = "kind" },
		{ .key = "group" },
		{},
	};
	struct table *spans = document_table(document, "spans", columns);
	struct table *functions = NULL;

	if (document_includes(document, CONTENT_DETAIL_TABLES))
		functions = functions_table(document, "span_functions", "path");
	aggregate_add_columns(spans, tree->trace, PANEL_THIRD);
	table_add_column(spans, "hottest", "HOTTEST FUNCTIONS", PANEL_THIRD);
	pointers_for_each(struct row, row, tree->in_order) {
		put_row(spans, functions, tree->trace, row, top);
		aggregate_note(document, tree->trace, &row->aggregate);
	}
}

static void put_gauges(struct document *document, const struct span_tree *tree)
{
	static const struct column columns[] = {
		{ .key = "title", .title = "GAUGE", .panel = PANEL_EVERY, .is_display_only = true },
		{ .key = "name" },
		{ .key = "group" },
		{ .key = "count", .title = "COUNT" },
		{ .key = "min", .title = "MIN" },
		{ .key = "mean", .title = "MEAN" },
		{ .key = "max", .title = "MAX" },
		{},
	};
	struct table *table = document_table(document, "gauges", columns);

	pointers_for_each(const struct gauge, gauge, tree->gauges.all) {
		g_autofree char *title = span_title(tree->trace, gauge->name, gauge->group);

		table_add_row(table);
		table_string(table, "title", title);
		table_name(table, "name", gauge->name);
		table_name(table, "group", gauge->group);
		table_u64(table, "count", CELL_COUNT, gauge->count);
		table_s64(table, "min", CELL_GAUGE, gauge->min);
		table_real(table, "mean", CELL_REAL,
			   (double)(gauge->sum / (long double)gauge->count));
		table_s64(table, "max", CELL_GAUGE, gauge->max);
	}
}

static void put_overall_profile(struct document *document, struct span_tree *tree, unsigned int top)
{
	const char *event = tree->trace->events.profile_name;
	g_autoptr(GString) heading = g_string_new(NULL);
	struct profile profile;
	uint64_t samples = 0;

	profile_init(&profile, costs_compact(&tree->profile));
	pointers_for_each(const struct hot_function, hot, profile.functions.all)
		samples += hot->samples;
	if (event)
		g_string_printf(heading, "All %s samples of %s", units_count(samples).text, event);
	if (tree->rows.all->len && tree->samples_outside)
		g_string_append_printf(heading, ", of which %s are in no %s",
				       units_count(tree->samples_outside).text,
				       tree->trace->prescan.has_spans ? "span" : "phase");

	functions_put(functions_table(document, "functions", "path"), tree->trace, &profile, top,
		      heading->str, "path", NULL, NULL);
	profile_release(&profile);
}

/* Suggests the first span whose slowest 1% are enough instances for --slow. */
static void suggest_slow(struct document *document, const struct span_tree *tree)
{
	const struct row *best = NULL;

	pointers_for_each(const struct row, row, tree->in_order)
		if (!best && row->aggregate.count >= 100 * MIN_SLOW && row->kind != SPAN_COMPLETE)
			best = row;
	if (best && document_includes(document, CONTENT_HINTS) && !tree->trace->group_by &&
	    !tree->trace->file.redactor) {
		g_autofree char *quoted = shell_quote(best->name->text);

		document_note(document, "To see what the slowest instances did, add --slow %s.",
			      quoted);
	}
}

void report_span_tree(struct document *document, struct span_tree *tree, unsigned int top)
{
	put_spans(document, tree, top);
	put_gauges(document, tree);
	put_overall_profile(document, tree, top);
	if (!tree->trace->prescan.markers)
		document_note(
			document,
			"The recording has no markers. To make spans of functions, record with --span.");
	else if (!tree->rows.all->len && filter_is_set(&tree->trace->filter))
		document_note(document, "No span passes the filters.");
}

int report_tree(struct document *document, struct trace *trace, unsigned int top)
{
	struct span_tree tree;
	const int err = span_tree_build(&tree, trace, TREE_NESTED);

	if (!err) {
		keep_rules_put(document, trace);
		report_span_tree(document, &tree, top);
		trace_note(document, trace);
		suggest_slow(document, &tree);
	}
	span_tree_release(&tree);
	return err;
}
