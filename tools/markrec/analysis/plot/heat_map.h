/* SPDX-License-Identifier: GPL-2.0 */
/* Counts instances by their duration, on a logarithmic scale, and by when they began. */
#ifndef MARKREC_ANALYSIS_PLOT_HEAT_MAP_H
#define MARKREC_ANALYSIS_PLOT_HEAT_MAP_H

#include "analysis/prescan.h"

#define TIME_COLUMNS 120
#define BINS_PER_OCTAVE 16

/* A bin's number is from -MAX_BIN to MAX_BIN. */
#define MAX_BIN (65 * BINS_PER_OCTAVE)

/* Set the first two, and zero the rest. */
struct heat_map {
	struct time_range times;
	uint64_t
		threshold; /* bin 0 starts just above it, so that no bin has slow and normal ones */
	uint64_t count;
	int lowest; /* these two are the bins in use, if the count is not 0 */
	int highest;
	uint64_t **bins; /* for each, TIME_COLUMNS counts or NULL */
};

void heat_map_add(struct heat_map *map, uint64_t start, uint64_t duration);
void heat_map_release(struct heat_map *map);

/* Adds up that many bins, from the first, for each column. Returns their total. */
uint64_t heat_map_sum(const struct heat_map *map, int first, int count,
		      uint64_t columns[TIME_COLUMNS]);

/* The duration at which a bin starts. */
double heat_map_edge(const struct heat_map *map, int bin);

/* A time outside the range is in the nearest column. */
unsigned int time_column(struct time_range times, uint64_t time);

#endif
