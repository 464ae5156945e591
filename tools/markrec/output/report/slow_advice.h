/* SPDX-License-Identifier: GPL-2.0 */
/* What "report --slow" suggests to try next. Groups want opposite things, so it weighs them all. */
#ifndef MARKREC_OUTPUT_REPORT_SLOW_ADVICE_H
#define MARKREC_OUTPUT_REPORT_SLOW_ADVICE_H

#include "analysis/slow/evidence.h"
#include "output/table/document.h"

/* Start with a zeroed struct. */
struct advice {
	/* The extra time of the groups that a change of -F would help. */
	double for_higher_frequency;
	double for_lower_frequency;
	/* The instances of the groups that a change of --above would help. */
	uint64_t for_higher_threshold;
	uint64_t for_lower_threshold;
	uint64_t slow;
	uint64_t preempted;
};

bool cause_lacks_samples(const struct cause *cause, const struct trace *trace);

void advice_take_split(struct advice *advice, const struct split *split);
void advice_take_cause(struct advice *advice, const struct cause *cause, const struct split *split,
		       const struct trace *trace);
void advice_note(struct document *document, const struct advice *advice);

#endif
