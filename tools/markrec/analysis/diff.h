/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Old runs against new ones. A run gives one observation of each figure: its instances share the
 * machine's state, so comparing those would find a change between any two runs.
 */
#ifndef MARKREC_ANALYSIS_DIFF_H
#define MARKREC_ANALYSIS_DIFF_H

#include "analysis/stats.h"
#include "analysis/trace.h"

#define CONFIDENCE 0.95

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

enum metric_unit {
	METRIC_NS,
	METRIC_COUNT,
};

/* One figure of one span. */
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
	unsigned int block; /* from 1, and the same for all figures of one span and group */
	GArray *runs[SIDE_COUNT]; /* double, from the runs that have it */
	/* The instances that each side's figures stand on, and those that they leave out. */
	uint64_t whole[SIDE_COUNT];
	uint64_t incomplete[SIDE_COUNT];
	unsigned int uncounted; /* runs that have the span, and could not count this */
};

struct diff {
	struct intern_table *names;
	struct intern_set series; /* each span's together */
	unsigned int runs[SIDE_COUNT];
	uint64_t incomplete; /* instances that were left out */
	bool has_damage;
};

struct change {
	bool is_comparable; /* both sides have it */
	bool has_interval; /* each has two runs or more */
	double typical[SIDE_COUNT];
	struct interval share; /* 0.05 for 5% more. Its middle is infinite for a rise from 0 */
};

enum verdict {
	VERDICT_PASSED,
	VERDICT_INCONCLUSIVE,
	VERDICT_REGRESSED,
};

/* Such as p50=5%. */
struct limit {
	char *span; /* NULL for every span */
	char *metric;
	double share;
};

void diff_init(struct diff *diff);
void diff_release(struct diff *diff);
int diff_add(struct diff *diff, enum side side, const char *input,
	     const struct trace_options *options);

struct change series_change(const struct series *series, double confidence);

bool limit_covers(const struct limit *limit, const struct series *series);

/* The struct limit that covers it, or NULL. One that names the span comes first, then the last. */
const struct limit *series_limit(const struct series *series, const GArray *limits);

/* Of that many checks together, at most 1 in 40 finds a regression that is not there. */
enum verdict series_verdict(const struct series *series, const struct diff *diff,
			    const struct limit *limit, unsigned int checks);

/* Whether more of the new runs than of the old lack it, or more of their instances have a flaw. */
bool series_lacks_data(const struct series *series, const struct diff *diff);

/* It has nothing to fall behind. */
static inline bool series_is_new(const struct series *series)
{
	return !series->runs[SIDE_OLD]->len && !series->uncounted;
}

#endif
