// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "output/page/drawings.h"
#include "output/report/columns.h"
#include "output/report/label_text.h"

#define MAX_BINS_DRAWN 64
#define MAX_FRAMES_DRAWN 400
#define NAME_DRAWN 200

static void put_bin(struct table *table, const struct heat_map *map, unsigned int series, int first,
		    int width, bool has_times)
{
	uint64_t columns[TIME_COLUMNS];
	const uint64_t total = heat_map_sum(map, first, width, columns);
	g_autoptr(GString) counts = g_string_new(NULL);

	if (!total)
		return;
	table_add_row(table);
	table_u64(table, "series", CELL_ID, series);
	table_real(table, "low_ns", CELL_REAL, heat_map_edge(map, first));
	table_real(table, "high_ns", CELL_REAL, heat_map_edge(map, first + width));
	table_u64(table, "count", CELL_COUNT, total);
	if (!has_times)
		return;

	/* Most counts are 0, and those are left empty. */
	for (int i = 0; i < TIME_COLUMNS; i++) {
		if (columns[i])
			g_string_append_printf(counts, "%" PRIu64, columns[i]);
		g_string_append(counts, i + 1 < TIME_COLUMNS ? "," : "");
	}
	table_string(table, "counts", counts->str);
}

void heat_maps_put(struct document *document, const struct heat_map *const *maps,
		   unsigned int count, bool has_times)
{
	static const struct column columns[] = {
		{ .key = "series" }, { .key = "low_ns" }, { .key = "high_ns" },
		{ .key = "count" },  { .key = "counts" }, {},
	};
	struct table *table = document_table(document, "bins", columns);
	int lowest = MAX_BIN, highest = -MAX_BIN, width;

	for (unsigned int i = 0; i < count; i++) {
		lowest = maps[i]->count ? MIN(lowest, maps[i]->lowest) : lowest;
		highest = maps[i]->count ? MAX(highest, maps[i]->highest) : highest;
	}
	width = MAX(highest - lowest, 0) / MAX_BINS_DRAWN + 1;

	/* Bin 0 starts at the threshold, and stays an edge when bins are merged. */
	lowest = (int)floor((double)lowest / width) * width;
	for (unsigned int i = 0; i < count; i++)
		for (int first = lowest; first <= highest; first += width)
			put_bin(table, maps[i], i, first, width, has_times);
}

static void put_losses(struct document *document, struct time_range times, const GArray *windows)
{
	struct table *table = document_table(document, "losses",
					     (const struct column[]){ { .key = "column" }, {} });
	unsigned int next = 0;

	array_for_each(const struct time_range, window, windows) {
		if (window->end < times.start || window->start > times.end)
			continue;
		for (next = MAX(next, time_column(times, window->start));
		     next <= time_column(times, window->end); next++) {
			table_add_row(table);
			table_u64(table, "column", CELL_ID, next);
		}
	}
}

static void put_gauge(struct document *section, const struct plotted_gauge *gauge)
{
	static const struct column columns[] = {
		{ .key = "column" }, { .key = "min" }, { .key = "max" }, { .key = "last" }, {},
	};
	struct table *table =
		document_table(section, "gauge", (const struct column[]){ { .key = "name" }, {} });

	table_add_row(table);
	table_name(table, "name", gauge->name);

	table = document_table(section, "levels", columns);
	for (unsigned int i = 0; i < TIME_COLUMNS; i++) {
		const struct level *level = &gauge->levels[i];

		if (!level->count)
			continue;
		table_add_row(table);
		table_u64(table, "column", CELL_ID, i);
		table_s64(table, "min", CELL_GAUGE, level->min);
		table_s64(table, "max", CELL_GAUGE, level->max);
		table_s64(table, "last", CELL_GAUGE, level->last);
	}
}

void levels_put(struct document *document, const struct levels *levels,
		const struct prescan *prescan)
{
	static const struct column columns[] = {
		{ .key = "offset_ns" }, { .key = "length_ns" }, { .key = "columns" }, {}
	};
	struct table *table = document_table(document, "axis", columns);

	table_add_row(table);
	table_u64(table, "offset_ns", CELL_TIME, levels->times.start - prescan->times.start);
	table_u64(table, "length_ns", CELL_TIME, MAX(levels->times.end - levels->times.start, 1));
	table_u64(table, "columns", CELL_COUNT, TIME_COLUMNS);
	put_losses(document, levels->times, prescan->lost_windows);
	for (unsigned int i = 0; i < levels->count; i++)
		put_gauge(document_section(document, "gauge"), &levels->gauges[i]);
	if (levels->has_more)
		document_note(document, "Only the first %d gauges are drawn.", MAX_PLOTTED_GAUGES);
}

void flame_put(struct document *document, struct flame *flame, bool takes_decreases)
{
	static const char *const kinds[NODE_KIND_COUNT] = {
		[NODE_ON_CPU] = "on_cpu",
		[NODE_OFF_CPU] = "off_cpu",
		[NODE_WAITED_FOR] = "waited_for",
		[NODE_WAKER] = "thread",
		[NODE_QUEUE] = "queue",
		[NODE_COINCIDENCE] = "coincidence",
		[NODE_CPU] = "cpu",
		[NODE_BLOCKED] = "blocked",
		[NODE_RUNNABLE] = "runnable",
		[NODE_PREEMPTED] = "preempted",
		[NODE_UNATTENDED] = "unattended",
		[NODE_IDLE] = "idle",
		[NODE_UNRECORDED] = "unrecorded",
		[NODE_FUNCTION] = "user",
		[NODE_KERNEL_FUNCTION] = "kernel",
	};
	static const struct column columns[] = {
		{ .key = "depth" },	{ .key = "kind" },     { .key = "name" },
		{ .key = "before_ns" }, { .key = "after_ns" }, {},
	};
	g_autoptr(GPtrArray) nodes = flame_list(flame, MAX_FRAMES_DRAWN, takes_decreases);
	struct table *table = document_table(document, "frames", columns);
	g_autoptr(GString) name = g_string_new(NULL);

	pointers_for_each(const struct flame_node, node, nodes) {
		table_add_row(table);
		table_u64(table, "depth", CELL_ID, node->depth);
		table_string(table, "kind", kinds[node->kind]);
		if (node->label) {
			append_abridged(g_string_truncate(name, 0), node->label, NAME_DRAWN);
			table_text(table, "name", name->str, name->len);
		}
		table_u64(table, "before_ns", CELL_TIME, (uint64_t)llround(node->ns[FLAME_BEFORE]));
		table_u64(table, "after_ns", CELL_TIME, (uint64_t)llround(node->ns[FLAME_AFTER]));
	}
}
