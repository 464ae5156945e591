/* SPDX-License-Identifier: GPL-2.0 */
/* The functions and call stacks of a recording's samples, one copy of each. */
#ifndef MARKREC_ANALYSIS_STACKS_H
#define MARKREC_ANALYSIS_STACKS_H

#include "base/intern_set.h"
#include "symbols/machine.h"

/* All of a DSO's addresses without a symbol count as one function. The machine owns its strings. */
struct function {
	struct key key;
	const char *name;
	const char *dso;
	const struct name *label; /* its name, or else its file's in brackets, as in perf */
	struct source_function *source; /* NULL without debug information */
	uint32_t id; /* its index in stacks->functions */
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
	uint32_t id; /* its index in stacks->frames, which is above its caller's */
	bool is_inlined; /* into its caller */
};

/* The few frames by which a report names a stack. Stacks that read alike have the same path. */
struct call_path {
	union {
		struct key key;
		struct {
			const struct name *label;
			const struct call_path *caller;
		};
	};
};

struct stacks {
	struct intern_set functions;
	struct intern_set frames;
	struct intern_set paths;
	struct intern_table *labels;
	GArray *walk;
	unsigned int depth; /* how much of it is in use */
	bool has_callers;
	/* Samples whose frame pointers were followed, and those where they led nowhere. */
	uint64_t walked;
	uint64_t broken;
};

void stacks_init(struct stacks *stacks);
void stacks_release(struct stacks *stacks);

/* The sampled symbol alone, which is much quicker than its stack. */
const struct stack *stacks_leaf(struct stacks *stacks, struct machine *machine,
				const struct record *sample);

/* With the inlined functions, except trivial ones and the standard library's: see enum frame_kind. */
const struct stack *stacks_whole(struct stacks *stacks, struct machine *machine,
				 const struct record *sample);

/* The function that made a marker's call, and those that it is inlined into. */
const struct stack *stacks_call_site(struct stacks *stacks, struct machine *machine,
				     const struct record *marker);

static inline const struct call_path *stacks_path(struct stacks *stacks, const struct name *label,
						  const struct call_path *caller)
{
	return intern_set_get(&stacks->paths, KEY(label, caller));
}

/* At most one frame of the kernel, and then a few of the program. NULL gives NULL. */
const struct call_path *stacks_abridge(struct stacks *stacks, const struct stack *stack);

/* Passes over the scheduler's own frames, to the one that says what a thread waits for. */
const struct stack *stack_skip_scheduler(const struct stack *stack);

#endif
