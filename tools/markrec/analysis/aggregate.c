// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "analysis/stats.h"
#include "base/array.h"

/* An outer call's damage shows only at its end, too late to count the inner calls instead. */
bool instance_is_counted_around(const struct instance *instance)
{
	for (; instance_is_recursive(instance); instance = instance->recursion)
		if (!instance->recursion->status && instance->recursion->is_admitted)
			return true;
	return false;
}

void aggregate_add(struct aggregate *aggregate, const struct instance *instance)
{
	const uint64_t duration = instance_duration(instance);

	aggregate->forked += instance->has_forked;
	if (instance->status) {
		aggregate->statuses[instance->status]++;
		return;
	}

	if (!aggregate->durations)
		aggregate->durations = g_array_new(FALSE, FALSE, sizeof(duration));
	g_array_append_val(aggregate->durations, duration);
	aggregate->count++;
	aggregate->may_be_unattended |= instance_may_be_unattended(instance);
	aggregate->kinds |= 1U << instance->kind;
	aggregate->duration_sum += duration;
	aggregate->self_ns += instance_self(instance);
	if (instance_is_counted_around(instance))
		return;

	aggregate->outermost++;
	aggregate->total_ns += duration;
	aggregate->samples += instance->samples;
	aggregate->timed += instance->has_states;
	for (int state = 0; instance->has_states && state < STATE_COUNT; state++)
		aggregate->state_ns[state] += instance->state_ns[state];
	aggregate->runqueue_ns += instance->has_states ? instance->runqueue_ns : 0;
	aggregate->counted += instance->has_counts;
	aggregate->counted_ns += instance->has_counts ? duration : 0;
	for (int i = 0; instance->has_counts && i < PERFMARK_COUNTERS_MAX; i++)
		aggregate->counts[i] += instance->counts[i];
	costs_merge(&aggregate->costs, instance->costs);
}

void aggregate_release(struct aggregate *aggregate)
{
	g_clear_pointer(&aggregate->durations, g_array_unref);
	costs_clear(&aggregate->costs);
}

uint64_t aggregate_percentile(const struct aggregate *aggregate, double percent)
{
	return stats_percentile(aggregate->durations, percent);
}

uint64_t aggregate_mean(const struct aggregate *aggregate)
{
	return aggregate->duration_sum / aggregate->count;
}
