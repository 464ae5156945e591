/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares old runs with new runs. A run gives one observation of each metric: its instances share
 * the machine's state, so a test on instances would find a change between any two runs.
 */
#ifndef MARKREC_ANALYSIS_DIFF_H
#define MARKREC_ANALYSIS_DIFF_H

#include "analysis/plot/run_plots.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

enum metric_unit {
	METRIC_NS,
	METRIC_COUNT,
};

enum diff_finding {
	FINDING_NOT_COUNTED,
	FINDING_ONLY_OLD,
	FINDING_ONLY_NEW,
	FINDING_NOISE_UNKNOWN, /* a side has only one run */
	FINDING_HIGHER,
	FINDING_LOWER,
	FINDING_WITHIN_NOISE,
};

/* From best to worst. */
enum verdict {
	VERDICT_PASSED,
	VERDICT_INCONCLUSIVE,
	VERDICT_REGRESSED,
};

/* One item of --fail-above, such as p50=5%. */
struct limit {
	char *span; /* NULL for every span */
	char *metric;
	double share;
};

struct change {
	bool is_comparable; /* both sides have the metric */
	bool has_interval; /* each side has two runs or more */
	double typical[SIDE_COUNT]; /* the geometric mean, or the mean if a run has 0 */
	struct interval share; /* 0.05 for 5% more. The middle is infinite for a rise from 0 */
};

/* One metric of one span, over all runs. */
struct series {
	union {
		struct key key;
		struct {
			const struct name *span;
			const struct name *group;
			const struct name *metric;
		};
	};
	enum metric_unit unit;
	unsigned int block; /* a sort key from 1, the same for all metrics of one span and group */
	GArray *runs[SIDE_COUNT]; /* double, from each run that has the metric */
	uint64_t complete[SIDE_COUNT]; /* instances that are in the metric */
	uint64_t incomplete[SIDE_COUNT]; /* instances that were left out for their status */
	unsigned int uncounted; /* runs that have the span, but could not count the metric */

	/* Set by diff_judge(). */
	struct change change;
	enum diff_finding finding;
	const struct limit *limit; /* NULL if none applies, and then the verdict is "passed" */
	enum verdict verdict;
};

struct diff {
	struct intern_table *names;
	struct intern_set series; /* sorted by block */
	unsigned int runs[SIDE_COUNT];
	struct time_range starts[SIDE_COUNT]; /* of each side's earliest run and its latest */
	unsigned int dated_runs; /* those whose start is wall-clock time, and not time since boot */
	uint64_t incomplete; /* instances that were left out for their status */
	bool has_damage;
	bool has_multiplexing; /* of some run's counters */
	struct run_plots *plots; /* or NULL */

	/* Set by diff_judge(). */
	unsigned int checks; /* series that a limit covers */
	bool lacks_data; /* the new runs lack spans or counters, or have more incomplete instances */
	enum verdict verdict; /* the worst of any series */
};

void diff_init(struct diff *diff, bool has_plots);
void diff_release(struct diff *diff);
int diff_add(struct diff *diff, enum side side, struct trace *trace);

/* Whether each side has several runs, and all of one side's came before all of the other's. */
bool diff_sides_are_consecutive(const struct diff *diff);

/* Call after the last diff_add(). The GArray of struct limit may be empty, and must outlive diff. */
int diff_judge(struct diff *diff, const GArray *limits);

#endif
