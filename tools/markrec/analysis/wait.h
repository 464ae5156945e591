/* SPDX-License-Identifier: GPL-2.0 */
/* Off-CPU time: one interval in which a span's thread did not run, or no thread worked for it. */
#ifndef MARKREC_ANALYSIS_WAIT_H
#define MARKREC_ANALYSIS_WAIT_H

#include "analysis/instance.h"
#include "analysis/stacks.h"

enum waker_kind {
	WAKER_UNKNOWN, /* the wake-up was not recorded */
	WAKER_THREAD,
	/* An interrupt runs on top of an innocent thread, so these have no thread. */
	WAKER_TIMER,
	WAKER_DISK,
	WAKER_NETWORK,
	WAKER_INTERRUPT, /* any other */
};

struct waker {
	enum waker_kind kind;
	uint32_t tid;
	uint64_t time; /* this and the next are set by blame.c */
	bool is_peer; /* another session of the same server, which may hold a lock between spans */
};

struct wait {
	enum thread_state state; /* blocked, preempted or unattended */
	uint32_t tid; /* who waited; or if unattended, who then took up the span, or 0 */
	uint32_t cpu; /* the one that it waited for, from `woken` on */
	uint64_t start;
	uint64_t woken; /* from here it was runnable. Without a wake-up, this is the end */
	uint64_t end;
	const struct stack *stack; /* as it blocked, or NULL if that was not recorded */
	struct waker waker;
};

/* Tells who or what made a wake-up, by its context and its kernel stack. */
struct waker waker_of(const struct record *sample, const struct wakeup *wakeup,
		      struct machine *machine);

/* Whether the stack is of a wait for a futex; and for one that is not a condition variable's. */
bool stack_waits_for_futex(const struct stack *stack);
bool stack_waits_for_lock(const struct stack *stack);

/* Whether its waker must have held the lock throughout. A writer is woken by the last reader. */
bool stack_waits_for_holder(const struct stack *stack);

/* Whether the kernel's frames show a wait for a disk. */
bool stack_waits_for_disk(const struct stack *stack);

/* The cost of blocked time inside a span, which is the thread's innermost. */
struct cost wait_cost(const struct stack *stack, uint64_t ns, const struct instance *inner,
		      struct stacks *stacks);

#endif
