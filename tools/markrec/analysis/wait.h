/* SPDX-License-Identifier: GPL-2.0 */
/* Off-CPU time: one interval in which a thread was blocked. */
#ifndef MARKREC_ANALYSIS_WAIT_H
#define MARKREC_ANALYSIS_WAIT_H

#include "analysis/instance.h"
#include "analysis/stacks.h"

struct wait {
	uint64_t start; /* the thread left the CPU */
	uint64_t end; /* the thread ran again */
	const struct stack *stack; /* as it left, or NULL if that was not recorded */
};

/* The part of the wait that lies inside the thread's innermost span. */
static inline struct cost wait_cost(const struct wait *wait, const struct instance *inner,
				    struct stacks *stacks)
{
	const struct call_path *path = stacks_abridge(stacks, stack_skip_scheduler(wait->stack));

	return (struct cost){ COST_WAIT, path, path ? NULL : inner->name, 1,
			      wait->end - MAX(wait->start, inner->start) };
}

#endif
