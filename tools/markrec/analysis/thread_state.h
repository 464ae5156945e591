/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's on-CPU and off-CPU time and counters so far. A span gets the difference of two. */
#ifndef MARKREC_ANALYSIS_THREAD_STATE_H
#define MARKREC_ANALYSIS_THREAD_STATE_H

#include "analysis/instance.h"
#include "perfdata/decode.h"

struct thread_usage {
	uint64_t time;
	enum thread_state state;
	bool is_woken; /* it is blocked, but only waits for a CPU */
	uint64_t state_ns[STATE_UNATTENDED];
	uint64_t runqueue_ns;
	struct perfmark_counters counters; /* at its last marker */
};

void usage_advance(struct thread_usage *usage, uint64_t time);

/* Takes each of the thread's switches, samples and markers. */
void usage_update(struct thread_usage *usage, const struct record *record);

void usage_add_times(const struct thread_usage *from, const struct thread_usage *to,
		     struct instance *instance);
void usage_add_counts(const struct thread_usage *from, const struct thread_usage *to,
		      struct instance *instance);

#endif
