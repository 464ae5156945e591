/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread states of a family (spans/family.h) as a whole, which add up to its span's duration:
 * on-CPU while any member is, or else preempted while any is runnable, and otherwise blocked.
 */
#ifndef MARKREC_ANALYSIS_FAMILY_USAGE_H
#define MARKREC_ANALYSIS_FAMILY_USAGE_H

#include "analysis/instance.h"

/* For a thread that joins or leaves a family, the state that it comes from or goes to. */
#define STATE_NO_MEMBER STATE_UNATTENDED

struct family_usage {
	struct instance *instance;
	unsigned int members[STATE_COUNT];
	uint64_t since; /* the latest change */
	uint64_t stint_start; /* when it last went on or off the CPU */
	uint64_t blocked_ns; /* since then */
	bool keeps_stints;
};

static inline struct instance *family_instance(const struct family *family)
{
	return ((const struct family_usage *)family->data)->instance;
}

/*
 * A member changes its state. If that ends a wait of the whole family, the wait is taken for that
 * member's, and the blocked part of it is returned.
 */
uint64_t family_usage_change(struct family_usage *usage, uint32_t tid, enum thread_state from,
			     enum thread_state to, uint64_t now);

void family_usage_finish(struct family_usage *usage, uint64_t now);

#endif
