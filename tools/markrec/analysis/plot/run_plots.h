/* SPDX-License-Identifier: GPL-2.0 */
/* What the HTML page draws of a diff: each side's durations, and where its instances' time went. */
#ifndef MARKREC_ANALYSIS_PLOT_RUN_PLOTS_H
#define MARKREC_ANALYSIS_PLOT_RUN_PLOTS_H

#include "analysis/plot/heat_map.h"
#include "analysis/plot/stack_times.h"
#include "analysis/span_tree.h"
#include "analysis/stats.h"

#define MAX_RUN_PLOTS 20

/* One function's own time in the mean instance: its samples, or the waits that it made. */
struct function_change {
	struct key key;
	const struct name *function;
	bool is_blocked;
	GArray *runs[FLAME_SIDE_COUNT]; /* double */

	/* Set by run_plot_compare(). */
	double ns[FLAME_SIDE_COUNT];
	bool has_interval; /* each side has two runs or more */
	struct interval change;
};

/* One span and group, over all runs. */
struct run_plot {
	union {
		struct key key;
		struct {
			const struct name *name;
			const struct name *group;
		};
	};
	unsigned int runs[FLAME_SIDE_COUNT]; /* those that have the span */
	double sample_ns
		[FLAME_SIDE_COUNT]; /* what a sample adds to a run's mean, summed over runs */
	struct heat_map durations[FLAME_SIDE_COUNT];
	struct flame flame; /* the sum of the runs' means, until run_plot_compare() */
	struct intern_set functions;
};

struct run_plots {
	struct intern_table *names;
	struct intern_set spans; /* struct run_plot: those with the most time in the first runs */
	bool has_more;
	bool lacks_waits; /* an instance outlasted the history of some run */
	unsigned int runs;
	unsigned int measures; /* a bit for each thing that the last run's profile has */
	bool are_unlike; /* the runs measured different things, so their profiles cannot be compared */
};

struct run_plots *run_plots_new(struct intern_table *names);
void run_plots_free(struct run_plots *plots);

/* Makes one more pass over the run whose flat tree this is. */
int run_plots_add(struct run_plots *plots, enum flame_side side, const struct span_tree *tree);

/* Call it once, if both sides have the span. It sorts the functions by the size of their change. */
void run_plot_compare(struct run_plot *plot);

#endif
