// SPDX-License-Identifier: GPL-2.0
#include "analysis/family_usage.h"

/* While some member runs, no thread's waits are the family's. */
#define NO_THREAD UINT32_MAX

static void advance(struct family_usage *usage, uint64_t now)
{
	const enum thread_state state = usage->members[STATE_ON_CPU]	? STATE_ON_CPU :
					usage->members[STATE_PREEMPTED] ? STATE_PREEMPTED :
									  STATE_BLOCKED;

	usage->instance->state_ns[state] += now - usage->since;
	usage->blocked_ns += state == STATE_BLOCKED ? now - usage->since : 0;
	usage->since = now;
}

static void end_stint(struct family_usage *usage, uint32_t tid, uint64_t now)
{
	if (usage->keeps_stints && now > usage->stint_start)
		instance_add_stint(usage->instance, (struct stint){ tid, usage->stint_start, now });
	usage->stint_start = now;
	usage->blocked_ns = 0;
}

uint64_t family_usage_change(struct family_usage *usage, uint32_t tid, enum thread_state from,
			     enum thread_state to, uint64_t now)
{
	const bool was_running = usage->members[STATE_ON_CPU];
	uint64_t blocked_ns;

	advance(usage, now);
	usage->members[from]--;
	usage->members[to]++;
	if (was_running == (usage->members[STATE_ON_CPU] > 0))
		return 0;

	blocked_ns = usage->blocked_ns;
	end_stint(usage, was_running ? NO_THREAD : tid, now);
	return blocked_ns;
}

void family_usage_finish(struct family_usage *usage, uint64_t now)
{
	advance(usage, now);
	end_stint(usage, usage->members[STATE_ON_CPU] ? NO_THREAD : usage->instance->tid, now);
}
