// SPDX-License-Identifier: GPL-2.0
#include "analysis/wait.h"

enum frame_clue {
	CLUE_TIMER = 1 << 0,
	CLUE_DISK = 1 << 1,
	CLUE_NETWORK = 1 << 2,
	CLUE_SENDING = 1 << 3,
	CLUE_INTERRUPT = 1 << 4,
	CLUE_NAMED = 1 << 5, /* some kernel frame has a name */
};

/* Parts of the names of kernel functions, on x86-64 and arm64. */
static const struct {
	const char *part;
	enum frame_clue clue;
} clues[] = {
	{ "hrtimer", CLUE_TIMER },
	{ "run_timer", CLUE_TIMER },
	{ "blk_", CLUE_DISK },
	{ "bio_endio", CLUE_DISK },
	{ "net_rx_action", CLUE_NETWORK },
	{ "sock_def_", CLUE_NETWORK },
	{ "dev_queue_xmit", CLUE_SENDING },
	{ "ip_finish_output", CLUE_SENDING },
	{ "ip6_finish_output", CLUE_SENDING },
	{ "irq_exit", CLUE_INTERRUPT },
	{ "sysvec_", CLUE_INTERRUPT },
	{ "_interrupt", CLUE_INTERRUPT },
	{ "ksoftirqd", CLUE_INTERRUPT },
};

static unsigned int clues_in(const struct record *sample, struct machine *machine)
{
	struct frames frames = {};
	struct location location;
	unsigned int found = 0;

	/* A function of the program, which may have any name, is no clue beside the kernel's. */
	while (machine_next_frame(machine, sample, &frames, &location) &&
	       (frames.in_kernel || !(found & CLUE_NAMED))) {
		found |= location.symbol && frames.in_kernel ? CLUE_NAMED : 0;
		for (size_t i = 0; location.symbol && i < G_N_ELEMENTS(clues); i++)
			found |= strstr(location.symbol->name, clues[i].part) ? clues[i].clue : 0;
	}
	return found;
}

struct waker waker_of(const struct record *sample, const struct wakeup *wakeup,
		      struct machine *machine)
{
	const struct waker thread = { WAKER_THREAD, .tid = sample->tid };
	unsigned int found;

	if (!wakeup->in_hardirq && !wakeup->in_softirq && sample->tid)
		return thread;

	/* Loopback delivers a packet in a softirq, which the sender runs as it leaves the stack. */
	found = clues_in(sample, machine);
	if (!wakeup->in_hardirq && (found & ~CLUE_NAMED) == (CLUE_NETWORK | CLUE_SENDING))
		return thread;
	if (!wakeup->in_hardirq && !found)
		return (struct waker){ .kind = WAKER_UNKNOWN };
	if (found & CLUE_DISK)
		return (struct waker){ .kind = WAKER_DISK };
	/* A network softirq may run as a timer's interrupt ends. */
	if (found & CLUE_NETWORK && !wakeup->in_hardirq)
		return (struct waker){ .kind = WAKER_NETWORK };
	return (struct waker){ .kind = found & CLUE_TIMER ? WAKER_TIMER : WAKER_INTERRUPT };
}

static bool is_futex(const struct stack *frame)
{
	return strstr(frame->function->name, "futex");
}

/* Returns the program's first frame outside the futex call, and says if there was such a call. */
static const struct stack *skip_futex(const struct stack *stack, bool *has_futex)
{
	for (*has_futex = false; stack && (stack->function->in_kernel || is_futex(stack));
	     stack = stack->caller)
		*has_futex |= is_futex(stack);
	return stack;
}

bool stack_waits_for_futex(const struct stack *stack)
{
	bool has_futex;

	skip_futex(stack, &has_futex);
	return has_futex;
}

/* Only the name of the C library's function tells a lock from a condition variable. */
bool stack_waits_for_lock(const struct stack *stack)
{
	bool has_futex;

	stack = skip_futex(stack, &has_futex);
	return has_futex && stack &&
	       (strstr(stack->function->name, "lock_wait") ||
		strstr(stack->function->name, "mutex_") ||
		strstr(stack->function->name, "rwlock_"));
}

bool stack_waits_for_holder(const struct stack *stack)
{
	bool has_futex;
	const struct stack *caller = skip_futex(stack, &has_futex);

	return stack_waits_for_lock(stack) && !strstr(caller->function->name, "wrlock");
}

bool stack_waits_for_disk(const struct stack *stack)
{
	for (; stack && stack->function->in_kernel; stack = stack->caller)
		if (strstr(stack->function->name, "io_schedule") ||
		    strstr(stack->function->name, "sync_file") ||
		    strstr(stack->function->name, "fsync"))
			return true;
	return false;
}

struct cost wait_cost(const struct stack *stack, uint64_t ns, const struct instance *inner,
		      struct stacks *stacks)
{
	const struct call_path *path = stacks_abridge(stacks, stack_skip_scheduler(stack));

	return (struct cost){ COST_WAIT, path, path ? NULL : inner->name, 1, ns };
}
