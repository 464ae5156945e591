/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up the time of some instances by stack: on the CPU, off it, and in who they waited for. */
#ifndef MARKREC_ANALYSIS_PLOT_STACK_TIMES_H
#define MARKREC_ANALYSIS_PLOT_STACK_TIMES_H

#include "analysis/plot/flame.h"
#include "analysis/trace.h"

/* The sum over all the instances. The stack is as for flame_add(). */
struct stack_time {
	struct key key;
	struct flame_branch branch;
	const struct stack *stack;
	double ns;
};

/* A zeroed struct has no instances. */
struct stack_times {
	struct intern_set times;
	uint64_t instances;
	uint64_t blamed; /* how many were given to stack_times_blame() */
	bool ignores_preemption;
	const struct name *coincident; /* the only thread whose coincidences count, or NULL */
};

void stack_times_release(struct stack_times *times);

/* Takes an instance as it ends, in a pass with NEED_STACKS and a history that covers it. */
void stack_times_add(struct stack_times *times, const struct trace *trace,
		     const struct instance *instance);

/* Takes who it waited for. The history must cover its waits. */
void stack_times_blame(struct stack_times *times, const struct trace *trace,
		       const struct instance *instance);

/* Adds the mean of an instance to one side of the graph. */
void stack_times_draw(const struct stack_times *times, struct flame *flame, enum flame_side side);

#endif
