/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread has used so far. A span gets the difference between two readings. */
#ifndef MARKREC_ANALYSIS_THREAD_STATE_H
#define MARKREC_ANALYSIS_THREAD_STATE_H

#include "analysis/instance.h"
#include "perfdata/decode.h"

struct thread_usage {
	uint64_t time;
	enum thread_state state;
	uint64_t state_ns[STATE_UNATTENDED];
	struct perfmark_counters counters; /* at its last marker */
};

void usage_advance(struct thread_usage *usage, uint64_t time);

/* Takes each of the thread's switches, samples and markers. */
void usage_update(struct thread_usage *usage, const struct record *record);

/* For a reading that is not at a marker. */
static inline void usage_forget_counters(struct thread_usage *usage)
{
	usage->counters.count = 0;
}

void usage_add_times(const struct thread_usage *from, const struct thread_usage *to,
		     struct instance *instance);
void usage_add_counts(const struct thread_usage *from, const struct thread_usage *to,
		      struct instance *instance);

#endif
