/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One instance from its start to its end, for "markrec show".
 *
 * In: a trace, and a query that names one instance.
 * Out: a tree of steps in time order, which is bounded, and totals of what it leaves out.
 * Called by: output/report/show.c.
 *
 * One pass chooses the instance, and a second gathers its steps. They are nested afterwards, when
 * it is known which of them are kept.
 */
#ifndef MARKREC_ANALYSIS_WATERFALL_WATERFALL_H
#define MARKREC_ANALYSIS_WATERFALL_WATERFALL_H

#include "analysis/waterfall/choice.h"
#include "analysis/waterfall/steps.h"

struct waterfall {
	struct trace *trace;
	struct choice choice;
	struct step *root; /* the instance itself */
	char comm[COMM_SIZE]; /* of the thread that began it */
	GArray *costs; /* the instance's */
	struct steps steps;
	GPtrArray *in_order; /* each step, and then those inside it */
	GArray *samples; /* struct step_sample */
	bool has_traced; /* its waits are among the steps */
	bool lacks_waits; /* a limit of the history cut some off */
	uint64_t steal_ns;
};

/*
 * It keeps at most `limit` steps of each kind. The trace's filter only chooses the instance, and is
 * then cleared. waterfall_release() must follow, even after an error.
 */
int waterfall_build(struct waterfall *waterfall, struct trace *trace,
		    const struct instance_query *query, unsigned int limit);
void waterfall_release(struct waterfall *waterfall);

#endif
