/* SPDX-License-Identifier: GPL-2.0 */
/* The gauges' levels over time, in the columns of a heat map. */
#ifndef MARKREC_ANALYSIS_PLOT_LEVELS_H
#define MARKREC_ANALYSIS_PLOT_LEVELS_H

#include "analysis/plot/heat_map.h"
#include "analysis/trace.h"

#define MAX_PLOTTED_GAUGES 8

struct level {
	uint64_t count; /* how often it was set in this column; the rest is 0 if never */
	int64_t min;
	int64_t max;
	int64_t last;
};

struct plotted_gauge {
	const struct name *name;
	struct level levels[TIME_COLUMNS];
};

/* Set the times and the names, and zero the rest. There is nothing to release. */
struct levels {
	struct time_range times;
	struct intern_table *names;
	unsigned int count;
	bool has_more; /* gauges that came too late to be plotted */
	struct plotted_gauge gauges[MAX_PLOTTED_GAUGES];
};

struct observer levels_observer(struct levels *levels);

#endif
