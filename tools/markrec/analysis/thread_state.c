// SPDX-License-Identifier: GPL-2.0
#include "analysis/thread_state.h"
#include "base/clock.h"

/* Far above the error between a ring marker's clock and the kernel's. */
#define CLOCK_SLACK_NS (20 * NSEC_PER_USEC)

void usage_advance(struct thread_usage *usage, uint64_t time)
{
	if (time > usage->time) {
		usage->state_ns[usage->state] += time - usage->time;
		usage->runqueue_ns += usage->is_woken ? time - usage->time : 0;
		usage->time = time;
	}
}

static enum thread_state state_after(const struct record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return STATE_ON_CPU;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_PREEMPTED : STATE_BLOCKED;
}

void usage_update(struct thread_usage *usage, const struct record *record)
{
	/*
	 * A sample or a marker shows that the thread runs, even if its switch was lost. A marker
	 * without a number does not, since a child process may have emitted it on the thread's
	 * behalf.
	 */
	const bool shows_running = record->kind == RECORD_SAMPLE ||
				   (record->kind == RECORD_MARKER && record->marker.seq &&
				    record->time > usage->time + CLOCK_SLACK_NS);

	usage_advance(usage, record->time);
	if (record->kind == RECORD_SWITCH)
		usage->state = state_after(record);
	else if (shows_running)
		usage->state = STATE_ON_CPU;
	usage->is_woken &= record->kind != RECORD_SWITCH && !shows_running;

	if (record->kind == RECORD_MARKER && record->marker.counters)
		memcpy(&usage->counters, record->marker.counters, sizeof(usage->counters));
	else if (record->kind == RECORD_MARKER)
		usage->counters.count = 0;
}

void usage_add_times(const struct thread_usage *from, const struct thread_usage *to,
		     struct instance *instance)
{
	for (size_t state = 0; state < G_N_ELEMENTS(to->state_ns); state++)
		instance->state_ns[state] += to->state_ns[state] - from->state_ns[state];
	instance->runqueue_ns += to->runqueue_ns - from->runqueue_ns;
}

void usage_add_counts(const struct thread_usage *from, const struct thread_usage *to,
		      struct instance *instance)
{
	const struct perfmark_counters *before = &from->counters, *after = &to->counters;

	instance->has_counts &= after->count && before->count == after->count &&
				before->group == after->group &&
				before->missed_ns == after->missed_ns;
	for (unsigned int i = 0; instance->has_counts && i < PERFMARK_COUNTERS_MAX; i++)
		instance->counts[i] += after->values[i] - before->values[i];
}
