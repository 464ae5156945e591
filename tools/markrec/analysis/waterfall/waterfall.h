/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instances from their start to their end, for "markrec show" and the HTML page.
 *
 * In: a trace, and instances that an earlier pass chose, as choice.h does.
 * Out: for each, a tree of steps in time order, which is bounded, and totals of what it leaves out.
 * Called by: output/report/show.c and analysis/plot/.
 *
 * One pass gathers the steps. They are nested afterwards, when it is known which of them are kept.
 */
#ifndef MARKREC_ANALYSIS_WATERFALL_WATERFALL_H
#define MARKREC_ANALYSIS_WATERFALL_WATERFALL_H

#include "analysis/trace.h"
#include "analysis/waterfall/steps.h"

struct waterfall {
	struct trace *trace;
	struct instance_id chosen;
	struct step *root; /* the instance itself */
	char comm[COMM_SIZE]; /* of the thread that began it */
	GArray *costs; /* the instance's */
	struct steps steps;
	GPtrArray *in_order; /* each step, and then those inside it */
	GArray *samples; /* struct step_sample */
	bool lacks_waits; /* a limit of the history cut some off */
	uint64_t steal_ns;
};

/* The waterfalls of one pass. Only those that are under way look at a record. */
struct waterfalls {
	struct trace *trace;
	GPtrArray *all; /* by their start, once the pass has begun */
	unsigned int started;
	GPtrArray *active;
	uint64_t pin;
};

void waterfalls_init(struct waterfalls *waterfalls, struct trace *trace);
void waterfalls_release(struct waterfalls *waterfalls);

/* It keeps at most `limit` steps of each kind. An instance may be added once. */
struct waterfall *waterfalls_add(struct waterfalls *waterfalls, struct instance_id chosen,
				 unsigned int limit);

/* Call these before and after the pass. The trace's filter does not apply. */
struct observer waterfalls_start(struct waterfalls *waterfalls);
int waterfalls_finish(struct waterfalls *waterfalls);

#endif
