// SPDX-License-Identifier: GPL-2.0
#include "analysis/plot/plots.h"
#include "analysis/plot/tails.h"
#include "base/array.h"
#include "output/page/drawings.h"
#include "output/page/page.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"

/* How many spans and groups have a heat map. The explained spans get equal parts of that. */
#define MAX_PLOTS 40

struct page {
	struct document *document;
	struct trace *trace;
	struct splits splits[MAX_TAILS];
	unsigned int tails;
	struct plots plots;
	unsigned int top;
};

static void put_detail(struct document *section, const struct span_plot *plot,
		       const struct cause_detail *detail)
{
	static const char *const names[EXAMPLE_COUNT] = {
		[EXAMPLE_MIDDLE] = "middle",
		[EXAMPLE_SLOWEST] = "slowest",
		[EXAMPLE_QUICKEST] = "quickest",
	};
	struct flame flame;

	flame_init(&flame, NULL);
	stack_times_draw(&detail->stacks, &flame, FLAME_AFTER);
	flame.is_closed = true;
	stack_times_draw(&plot->baseline, &flame, FLAME_BEFORE);
	flame_put(section, &flame, false);
	flame_release(&flame);

	for (enum example example = 0; example < EXAMPLE_COUNT; example++)
		if (detail->examples[example])
			report_waterfall(document_section(section, names[example]),
					 detail->examples[example]);
}

static void put_plot(const struct page *page, const struct span_plot *plot)
{
	static const struct column columns[] = {
		{ .key = "name" },
		{ .key = "group" },
		{ .key = "title" },
		{ .key = "is_explained" },
		{ .key = "ignores_preemption" },
		{},
	};
	struct document *section = document_section(page->document, "plot");
	g_autofree char *title = span_title(page->trace, plot->name, plot->group);
	struct table *table = document_table(section, "span", columns);
	const struct heat_map *maps[1 + G_N_ELEMENTS(plot->slow)] = { &plot->normal };

	table_add_row(table);
	table_name(table, "name", plot->name);
	table_name(table, "group", plot->group);
	table_string(table, "title", title);
	table_u64(table, "is_explained", CELL_COUNT, plot->split != NULL);
	table_u64(table, "ignores_preemption", CELL_COUNT, plot->baseline.ignores_preemption);
	for (size_t i = 0; i < G_N_ELEMENTS(plot->slow); i++)
		maps[1 + i] = &plot->slow[i];
	heat_maps_put(section, maps, G_N_ELEMENTS(maps), true);
	if (plot->typical)
		report_waterfall(document_section(section, "typical"), plot->typical);
	if (plot->details)
		pointers_for_each(const struct cause_detail, detail, plot->details)
			put_detail(document_section(section, "cause"), plot, detail);
}

static void add_tail(struct page *page, const struct splits *splits)
{
	struct document *section = document_section(page->document, "tail");
	const unsigned int listed = MIN(splits->groups.all->len, page->top);
	const unsigned int room = MAX_PLOTS / page->tails;

	report_splits(section, splits, page->top);
	for (unsigned int i = 0; i < MIN(listed, room); i++)
		plots_add_split(&page->plots, splits, g_ptr_array_index(splits->groups.all, i));
	if (listed > room)
		document_note(section, "The page has room to explain only the first %u groups.",
			      room);
}

static int total_compare(const void *left, const void *right)
{
	return COMPARE((*(struct row *const *)right)->aggregate.total_ns,
		       (*(struct row *const *)left)->aggregate.total_ns);
}

static void add_spans(struct page *page, const struct span_tree *tree)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_copy(tree->in_order, NULL, NULL);

	g_ptr_array_sort(rows, total_compare);
	pointers_for_each(const struct row, row, rows)
		if (row->aggregate.count && page->plots.spans.all->len < MAX_PLOTS)
			plots_add_span(&page->plots, row->name, row->group);
}

/* The tree may be NULL. */
static int put_plots(struct page *page, const struct span_tree *tree)
{
	int err;

	plots_init(&page->plots, page->trace, page->top);
	for (unsigned int i = 0; i < page->tails; i++)
		add_tail(page, &page->splits[i]);
	if (tree)
		add_spans(page, tree);
	err = plots_gather(&page->plots);
	if (!err) {
		levels_put(page->document, &page->plots.levels, &page->trace->prescan);
		pointers_for_each(const struct span_plot, plot, page->plots.spans.all)
			put_plot(page, plot);
	}
	plots_release(&page->plots);
	return err;
}

static int explain_tails(struct page *page, const struct span_tree *tree, struct threshold above)
{
	g_autoptr(GPtrArray) names = tails_choose(tree, above);
	/* A percentile is known for all spans or for none. */
	int err = above.percent > 0 ? threshold_require(page->trace, "", &above) : 0;

	pointers_for_each(const struct name, name, names)
		err = err ?: splits_init(&page->splits[page->tails++], page->trace, name, above);
	return err || !page->tails ? err : splits_replay(page->splits, page->tails);
}

static int put_every_span(struct page *page, struct threshold above)
{
	struct span_tree tree;
	int err = span_tree_build(&tree, page->trace, TREE_NESTED);

	if (!err)
		report_span_tree(page->document, &tree, page->top);
	err = err ?: explain_tails(page, &tree, above) ?: put_plots(page, &tree);
	span_tree_release(&tree);
	return err;
}

static int put_one_span(struct page *page, const char *name, struct threshold above)
{
	page->tails = 1;
	return splits_build(page->splits, page->trace, name, above) ?: put_plots(page, NULL);
}

int page_report(struct document *document, struct trace *trace, const char *name,
		struct threshold above, unsigned int top)
{
	g_autofree struct page *page = g_new0(struct page, 1);
	int err;

	page->document = document;
	page->trace = trace;
	page->top = top;
	err = name ? put_one_span(page, name, above) : put_every_span(page, above);
	if (!err) {
		keep_rules_put(document, trace);
		page_recording(document, trace, NULL);
		trace_note(document, trace);
	}
	for (unsigned int i = 0; i < page->tails; i++)
		splits_release(&page->splits[i]);
	return err;
}
