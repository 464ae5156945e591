// SPDX-License-Identifier: GPL-2.0
#include "analysis/blame.h"
#include "analysis/plot/stack_times.h"
#include "base/array.h"

void stack_times_release(struct stack_times *times)
{
	intern_set_release(&times->times);
}

static void add(struct stack_times *times, struct flame_branch branch, const struct stack *stack,
		double ns)
{
	const unsigned int kinds = branch.root << 16 | branch.thread << 8 | branch.state;
	struct stack_time *time;

	if (ns <= 0)
		return;
	if (!times->times.all)
		intern_set_init(&times->times, sizeof(struct stack_time), g_free);
	time = intern_set_get(&times->times, KEY(stack, branch.comm, GUINT_TO_POINTER(kinds)));
	time->branch = branch;
	time->stack = stack;
	time->ns += ns;
}

static struct flame_branch off_cpu(enum node_kind state)
{
	return (struct flame_branch){ NODE_OFF_CPU, .state = state };
}

static void add_on_cpu(struct stack_times *times, const struct trace *trace,
		       const struct instance *instance)
{
	const struct flame_branch branch = { .root = NODE_ON_CPU };
	double sampled = 0;

	if (instance->costs) {
		array_for_each(const struct cost, cost, instance->costs) {
			const double ns = (double)cost->amount * trace->prescan.ns_per_unit;

			if (cost->kind != COST_SAMPLE)
				continue;
			add(times, branch, cost->what, ns);
			sampled += ns;
		}
	}
	add(times, branch, NULL,
	    instance->has_states ? (double)instance->state_ns[STATE_ON_CPU] : sampled);
}

static void add_off_cpu(struct stack_times *times, const struct trace *trace,
			const struct instance *instance)
{
	const uint64_t *ns = instance->state_ns;
	g_autoptr(GArray) waits = NULL;

	add(times, off_cpu(NODE_BLOCKED), NULL,
	    (double)(ns[STATE_BLOCKED] - MIN(instance->runqueue_ns, ns[STATE_BLOCKED])));
	add(times, off_cpu(NODE_RUNNABLE), NULL,
	    (double)MIN(instance->runqueue_ns, ns[STATE_BLOCKED]));
	add(times, off_cpu(NODE_UNATTENDED), NULL, (double)ns[STATE_UNATTENDED]);
	if (!times->ignores_preemption)
		add(times, off_cpu(NODE_PREEMPTED), NULL, (double)ns[STATE_PREEMPTED]);
	if (!ns[STATE_BLOCKED] || !trace->events.has_wait_stacks)
		return;

	waits = instance_waits(trace->history, instance);
	array_for_each(const struct wait, wait, waits) {
		const struct stack *stack = stack_skip_scheduler(wait->stack);

		if (!stack)
			continue;
		add(times, off_cpu(NODE_BLOCKED), stack, (double)(wait->woken - wait->start));
		add(times, off_cpu(NODE_RUNNABLE), stack, (double)(wait->end - wait->woken));
	}
}

void stack_times_add(struct stack_times *times, const struct trace *trace,
		     const struct instance *instance)
{
	times->instances++;
	add_on_cpu(times, trace, instance);
	if (instance->has_states)
		add_off_cpu(times, trace, instance);
}

static void take_blame(void *context, const struct blame *blame)
{
	static const enum node_kind threads[BLAME_KIND_COUNT] = {
		[BLAME_WAKER] = NODE_WAKER,
		[BLAME_QUEUE] = NODE_QUEUE,
		[BLAME_COINCIDENCE] = NODE_COINCIDENCE,
		[BLAME_CPU] = NODE_CPU,
	};
	static const enum node_kind states[] = {
		[SLICE_RUNNING] = NODE_NONE,   [SLICE_BLOCKED] = NODE_BLOCKED,
		[SLICE_WOKEN] = NODE_RUNNABLE, [SLICE_PREEMPTED] = NODE_PREEMPTED,
		[SLICE_IDLE] = NODE_IDLE,      [SLICE_UNKNOWN] = NODE_UNRECORDED,
	};
	const struct stack *stack =
		blame->is_sample ? blame->stack : stack_skip_scheduler(blame->stack);
	struct stack_times *times = context;
	struct flame_branch branch;

	/* Any thread may run during a wait. Only the cause's culprit has passed the test for that. */
	if (!blame->thread ||
	    (blame->kind == BLAME_COINCIDENCE && blame->thread->comm != times->coincident))
		return;

	branch = (struct flame_branch){ NODE_WAITED_FOR, threads[blame->kind], blame->thread->comm,
					states[blame->state] };
	if (!blame->is_sample)
		add(times, branch, NULL, blame->ns);
	if (stack)
		add(times, branch, stack, blame->ns);
}

void stack_times_blame(struct stack_times *times, const struct trace *trace,
		       const struct instance *instance)
{
	const struct blamer blamer = { trace->history,
				       trace->prescan.ns_per_unit,
				       trace->events.has_wakeups,
				       times->coincident,
				       take_blame,
				       times };
	g_autoptr(GArray) waits = instance_waits(trace->history, instance);

	times->blamed++;
	array_for_each(const struct wait, wait, waits)
		if (wait->state != STATE_PREEMPTED || !times->ignores_preemption)
			blame_wait(&blamer, instance, wait);
}

void stack_times_draw(const struct stack_times *times, struct flame *flame, enum flame_side side)
{
	if (!times->times.all)
		return;

	pointers_for_each(const struct stack_time, time, times->times.all) {
		const uint64_t count =
			time->branch.root == NODE_WAITED_FOR ? times->blamed : times->instances;

		flame_add(flame, side, time->branch, time->stack, time->ns / (double)count);
	}
}
