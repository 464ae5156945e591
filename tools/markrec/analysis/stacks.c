// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/stacks.h"
#include "base/array.h"

#define UNKNOWN "[unknown]"
#define PATH_FRAMES 4

/* A frame of the walk in progress. */
struct step {
	const struct function *function;
	bool is_inlined;
};

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){ .walk = array_of(struct step), .labels = intern_table_new() };
	intern_set_init(&stacks->functions, sizeof(struct function), g_free);
	intern_set_init(&stacks->frames, sizeof(struct stack), g_free);
	intern_set_init(&stacks->paths, sizeof(struct call_path), g_free);
}

void stacks_release(struct stacks *stacks)
{
	intern_set_release(&stacks->functions);
	intern_set_release(&stacks->frames);
	intern_set_release(&stacks->paths);
	g_clear_pointer(&stacks->labels, intern_table_free);
	g_clear_pointer(&stacks->walk, g_array_unref);
}

/* On every architecture the fault handlers' names have "_fault". Most of the rest clears pages. */
static bool is_fault_path(const char *name)
{
	return strstr(name, "_fault") || g_str_has_prefix(name, "clear_page");
}

static const struct name *label_of(struct stacks *stacks, const struct function *function)
{
	const char *file = function->is_named ? NULL : strrchr(function->dso, '/');
	g_autofree char *bracketed = file ? g_strdup_printf("[%s]", file + 1) : NULL;

	return intern_string(stacks->labels,
			     function->is_named ? function->name : (bracketed ?: function->dso));
}

static const struct function *function_at(struct stacks *stacks, struct location location,
					  struct source_function *source, bool in_kernel)
{
	struct function *function = intern_set_get(
		&stacks->functions, KEY(source ? (const void *)source : location.symbol,
					location.dso, GINT_TO_POINTER(in_kernel)));

	if (!function->name) {
		function->name = location.symbol ? location.symbol->name : UNKNOWN;
		if (source)
			function->name = source->name;
		function->source = source;
		function->dso = location.dso ? dso_name(location.dso) : UNKNOWN;
		function->id = stacks->functions.all->len - 1;
		function->is_named = location.symbol;
		function->label = label_of(stacks, function);
		function->in_kernel = in_kernel;
		function->handles_faults = in_kernel && is_fault_path(function->name);
	}
	return function;
}

static const struct stack *stack_push(struct stacks *stacks, const struct stack *caller,
				      struct step step)
{
	const unsigned int known = stacks->frames.all->len;
	struct stack *stack = intern_set_get(
		&stacks->frames, KEY(step.function, caller, GINT_TO_POINTER(step.is_inlined)));

	if (stacks->frames.all->len > known) {
		stack->id = known;
		stack->is_inlined = step.is_inlined;
	}
	return stack;
}

static bool is_kernel_sample(const struct record *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

const struct stack *stacks_leaf(struct stacks *stacks, struct machine *machine,
				const struct record *sample)
{
	const struct location location = machine_locate(machine, sample);
	/* A JIT compiles a function many times, and each time has a symbol. */
	const struct source_frame *frame = location.symbol && dso_is_generated(location.dso) ?
						   frames_source(&(struct frames){}, location) :
						   NULL;
	const struct function *function = function_at(
		stacks, location, frame ? frame->function : NULL, is_kernel_sample(sample));

	return stack_push(stacks, NULL, (struct step){ function, false });
}

static void walk_add(struct stacks *stacks, const struct function *function, bool is_inlined)
{
	if (stacks->depth == stacks->walk->len)
		g_array_set_size(stacks->walk, 2 * stacks->depth + 1);
	*array_at(struct step, stacks->walk, stacks->depth++) =
		(struct step){ function, is_inlined };
}

/* A helper's time is its caller's. A few instructions that call other code may stand for much. */
static bool is_helper(const struct source_frame *frame, bool is_caller)
{
	return frame->kind == FRAME_LIBRARY || (frame->kind == FRAME_TRIVIAL && !is_caller);
}

static void walk_add_frame(struct stacks *stacks, const struct frames *frames,
			   struct location location)
{
	const struct source_frame *frame = frames_source(frames, location);

	if (!frame)
		walk_add(stacks, function_at(stacks, location, NULL, frames->in_kernel), false);
	for (; frame; frame = frame->caller)
		if (!is_helper(frame, frames->is_caller))
			walk_add(stacks,
				 function_at(stacks, location, frame->function, frames->in_kernel),
				 frame->caller);
}

static const struct stack *walk_finish(struct stacks *stacks)
{
	const struct stack *stack = NULL;

	while (stacks->depth)
		stack = stack_push(stacks, stack,
				   *array_at(struct step, stacks->walk, --stacks->depth));
	return stack;
}

const struct stack *stacks_whole(struct stacks *stacks, struct machine *machine,
				 const struct record *sample)
{
	unsigned int count = 0, in_program = 0;
	struct frames frames = {};
	struct location location;
	bool has_program = false;

	while (machine_next_frame(machine, sample, &frames, &location)) {
		has_program |= !frames.in_kernel;
		/*
		 * An address where nothing is mapped is junk on the stack, and no return address.
		 */
		if (!location.dso && count)
			continue;
		count++;
		in_program += !frames.in_kernel;
		walk_add_frame(stacks, &frames, location);
	}
	stacks->has_callers |= count > 1;
	if (has_program && !sample->user.registers) {
		stacks->walked++;
		stacks->broken += in_program < 2;
	}

	if (!count)
		walk_add_frame(stacks, &(struct frames){ .in_kernel = is_kernel_sample(sample) },
			       machine_locate(machine, sample));
	return walk_finish(stacks);
}

const struct stack *stacks_call_site(struct stacks *stacks, struct machine *machine,
				     const struct record *marker)
{
	struct record call = *marker;

	call.ip = marker->marker.caller - 1;
	call.misc = PERF_RECORD_MISC_USER;
	walk_add_frame(stacks, &(struct frames){ .is_caller = true },
		       machine_locate(machine, &call));
	return walk_finish(stacks);
}

const struct call_path *stacks_abridge(struct stacks *stacks, const struct stack *stack)
{
	const struct name *labels[1 + PATH_FRAMES];
	const struct call_path *path = NULL;
	unsigned int count = 0, in_program = 0;

	for (; stack && in_program < PATH_FRAMES; stack = stack->caller) {
		if (!count || !stack->function->in_kernel)
			labels[count++] = stack->function->label;
		in_program += !stack->function->in_kernel;
	}
	while (count)
		path = stacks_path(stacks, labels[--count], path);
	return path;
}

const struct stack *stack_skip_scheduler(const struct stack *stack)
{
	while (stack && stack->caller && stack->function->in_kernel &&
	       (g_str_has_prefix(stack->function->name + strspn(stack->function->name, "_"),
				 "sched") ||
		g_str_has_prefix(stack->function->name, "perf_")))
		stack = stack->caller;
	return stack;
}
