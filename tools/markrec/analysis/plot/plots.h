/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the HTML page draws, beyond the tables of a report.
 *
 * In: a trace, and its spans' splits into slow and normal instances, with their causes.
 * Out: heat maps, the gauges' levels, and for each cause its stacks and a few waterfalls.
 * Called by: output/page/.
 *
 * One more pass gathers it all. Its size depends on the limits here, and not on the recording.
 * run_plots.h does the like for the runs of a diff.
 */
#ifndef MARKREC_ANALYSIS_PLOT_PLOTS_H
#define MARKREC_ANALYSIS_PLOT_PLOTS_H

#include "analysis/plot/levels.h"
#include "analysis/plot/stack_times.h"
#include "analysis/slow/cause.h"
#include "analysis/waterfall/waterfall.h"

/* The causes of one split that have a heat map each. The rest share one more. */
#define MAX_MARKED_CAUSES 6

/* The causes of all splits together that have stacks and waterfalls. */
#define MAX_DETAILED_CAUSES 24

enum example {
	EXAMPLE_MIDDLE,
	EXAMPLE_SLOWEST,
	EXAMPLE_QUICKEST,
	EXAMPLE_COUNT
};

struct cause_detail {
	struct stack_times stacks;
	struct waterfall *examples[EXAMPLE_COUNT]; /* NULL where it would repeat another */
};

/* The instances of one span and group. */
struct span_plot {
	union {
		struct key key;
		struct {
			const struct name *name;
			const struct name *group;
		};
	};
	struct heat_map normal; /* all instances, if there is no split */

	const struct splits *splits; /* if NULL, so is all the rest */
	struct split *split;
	struct heat_map slow[MAX_MARKED_CAUSES + 1]; /* by the cause's rank */
	struct stack_times baseline;
	struct waterfall *typical; /* or NULL */
	GPtrArray *details; /* struct cause_detail, for the first causes */
	GHashTable *detail_of; /* by struct slow_instance */
	unsigned int slow_seen;
};

struct plots {
	struct trace *trace;
	struct time_range times;
	unsigned int top; /* the report lists this many causes of each split */
	struct intern_set spans; /* struct span_plot, in the order of adding */
	struct levels levels;
	struct waterfalls waterfalls;
	struct lookahead unblamed;
};

/* The trace's prescan must be complete. */
void plots_init(struct plots *plots, struct trace *trace, unsigned int top);
void plots_release(struct plots *plots);

/* A span that is added again stays as it was, so add the splits first. They need their causes. */
void plots_add_split(struct plots *plots, const struct splits *splits, struct split *split);
void plots_add_span(struct plots *plots, const struct name *name, const struct name *group);

/* Makes the pass. */
int plots_gather(struct plots *plots);

#endif
