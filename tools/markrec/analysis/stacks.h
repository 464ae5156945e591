/* SPDX-License-Identifier: GPL-2.0 */
/* The functions and call stacks of a recording's samples, one copy of each. */
#ifndef MARKREC_ANALYSIS_STACKS_H
#define MARKREC_ANALYSIS_STACKS_H

#include "base/intern_set.h"
#include "symbols/machine.h"

/* All that has no symbol in an object counts as one. Its strings belong to the tasks. */
struct function {
	struct key key;
	const char *name;
	const char *dso;
	uint32_t id; /* its place in stacks->functions */
	bool is_named;
	bool in_kernel;
	bool handles_faults;
};

struct stack {
	union {
		struct key key;
		struct {
			const struct function *function;
			const struct stack *caller; /* NULL for the outermost frame */
		};
	};
	uint32_t id; /* its place in stacks->frames, which is after its caller's */
};

struct stacks {
	struct intern_set functions;
	struct intern_set frames;
	GPtrArray *walk;
	bool has_callers;
	/* Samples whose frame pointers were followed, and those where they led nowhere. */
	uint64_t walked;
	uint64_t broken;
};

void stacks_init(struct stacks *stacks);
void stacks_release(struct stacks *stacks);

/* The sampled function alone, which is much quicker than its stack. */
const struct stack *stacks_leaf(struct stacks *stacks, struct machine *machine,
				const struct record *sample);
const struct stack *stacks_whole(struct stacks *stacks, struct machine *machine,
				 const struct record *sample);

/* Its name, or without one its file's in brackets, as perf has it. For g_free(). */
char *function_describe(const struct function *function);

/* Appends "f <- g <- h": at most one frame of the kernel, then a few of the program. */
void stack_describe(const struct stack *stack, GString *text);

/* Passes over the scheduler's own frames, to the one that says what a thread waits for. */
const struct stack *stack_skip_scheduler(const struct stack *stack);

#endif
