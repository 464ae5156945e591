/* SPDX-License-Identifier: GPL-2.0 */
/* A stack in a few frames, as the reports have it, to name an entry of a timeline. */
#ifndef MARKREC_OUTPUT_EXPORT_STACK_TEXT_H
#define MARKREC_OUTPUT_EXPORT_STACK_TEXT_H

#include "analysis/thread_intervals.h"
#include "output/report/columns.h"

/* Returns "f <- g <- h", for g_free(). */
static inline char *stack_text(struct stacks *stacks, const struct stack *stack)
{
	return site_text(stacks_abridge(stacks, stack), NULL);
}

/* The same for where a thread blocked; or NULL if it did not, or that was not recorded. */
static inline char *stack_text_of_wait(struct stacks *stacks,
				       const struct thread_interval *interval)
{
	if (interval->state != SLICE_BLOCKED || !interval->stack)
		return NULL;
	return stack_text(stacks, stack_skip_scheduler(interval->stack));
}

#endif
