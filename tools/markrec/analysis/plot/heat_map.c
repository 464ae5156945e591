// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/plot/heat_map.h"

unsigned int time_column(struct time_range times, uint64_t time)
{
	const double share = (double)(MAX(time, times.start) - times.start) /
			     (double)MAX(times.end - times.start, 1);

	return (unsigned int)MIN(share * TIME_COLUMNS, TIME_COLUMNS - 1);
}

double heat_map_edge(const struct heat_map *map, int bin)
{
	return ((double)map->threshold + 0.5) * exp2((double)bin / BINS_PER_OCTAVE);
}

void heat_map_add(struct heat_map *map, uint64_t start, uint64_t duration)
{
	const double ratio = MAX((double)duration, 0.5) / ((double)map->threshold + 0.5);
	const int bin = (int)floor(log2(ratio) * BINS_PER_OCTAVE);
	uint64_t **columns;

	map->bins = map->bins ?: g_new0(uint64_t *, 2 * MAX_BIN + 1);
	columns = &map->bins[bin + MAX_BIN];
	*columns = *columns ?: g_new0(uint64_t, TIME_COLUMNS);
	(*columns)[time_column(map->times, start)]++;
	map->lowest = map->count ? MIN(map->lowest, bin) : bin;
	map->highest = map->count ? MAX(map->highest, bin) : bin;
	map->count++;
}

void heat_map_release(struct heat_map *map)
{
	for (int bin = map->lowest; map->count && bin <= map->highest; bin++)
		g_free(map->bins[bin + MAX_BIN]);
	g_free(map->bins);
}

uint64_t heat_map_sum(const struct heat_map *map, int first, int count,
		      uint64_t columns[TIME_COLUMNS])
{
	const int last = MIN(first + count - 1, map->highest);
	uint64_t total = 0;

	memset(columns, 0, TIME_COLUMNS * sizeof(*columns));
	for (int bin = MAX(first, map->lowest); map->count && bin <= last; bin++) {
		const uint64_t *counts = map->bins[bin + MAX_BIN];

		for (int i = 0; counts && i < TIME_COLUMNS; i++) {
			columns[i] += counts[i];
			total += counts[i];
		}
	}
	return total;
}
