// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/stacks.h"

#define UNKNOWN "[unknown]"
#define PATH_FRAMES 4

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){ .walk = g_ptr_array_new(), .labels = intern_table_new() };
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
	g_clear_pointer(&stacks->walk, g_ptr_array_unref);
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
					  bool in_kernel)
{
	struct function *function = intern_set_get(
		&stacks->functions, KEY(location.symbol, location.dso, GINT_TO_POINTER(in_kernel)));

	if (!function->name) {
		function->name = location.symbol ? location.symbol->name : UNKNOWN;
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
				      const struct function *function)
{
	const unsigned int known = stacks->frames.all->len;
	struct stack *stack = intern_set_get(&stacks->frames, KEY(function, caller));

	if (stacks->frames.all->len > known)
		stack->id = known;
	return stack;
}

const struct stack *stacks_leaf(struct stacks *stacks, struct machine *machine,
				const struct record *sample)
{
	const bool in_kernel =
		(sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	return stack_push(stacks, NULL,
			  function_at(stacks, machine_locate(machine, sample), in_kernel));
}

const struct stack *stacks_whole(struct stacks *stacks, struct machine *machine,
				 const struct record *sample)
{
	const struct stack *stack = NULL;
	struct frames frames = {};
	struct location location;
	unsigned int in_program = 0;
	bool has_program = false;

	g_ptr_array_set_size(stacks->walk, 0);
	while (machine_next_frame(machine, sample, &frames, &location)) {
		has_program |= !frames.in_kernel;
		/*
		 * An address where nothing is mapped is junk on the stack, and no return address.
		 */
		if (!location.dso && stacks->walk->len)
			continue;
		in_program += !frames.in_kernel;
		g_ptr_array_add(stacks->walk,
				(void *)function_at(stacks, location, frames.in_kernel));
	}
	stacks->has_callers |= stacks->walk->len > 1;
	if (has_program && !sample->user.registers) {
		stacks->walked++;
		stacks->broken += in_program < 2;
	}

	for (unsigned int i = stacks->walk->len; i-- > 0;)
		stack = stack_push(stacks, stack, g_ptr_array_index(stacks->walk, i));
	return stack ? stack : stacks_leaf(stacks, machine, sample);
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
