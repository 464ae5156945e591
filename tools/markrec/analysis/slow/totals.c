// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/totals.h"
#include "base/array.h"

void totals_add(struct totals *sum, const struct totals *more)
{
	sum->instances += more->instances;
	sum->duration += more->duration;
	sum->timed += more->timed;
	for (int state = 0; state < STATE_COUNT; state++)
		sum->state_ns[state] += more->state_ns[state];
	sum->runqueue_ns += more->runqueue_ns;
	sum->counted += more->counted;
	for (int i = 0; i < PERFMARK_COUNTERS_MAX; i++)
		sum->counts[i] += more->counts[i];
	sum->samples += more->samples;
	sum->sampled_ns += more->sampled_ns;
}

struct totals totals_of(const struct trace *trace, const struct instance *instance)
{
	struct totals totals = {
		.instances = 1,
		.duration = (double)instance_duration(instance),
		.timed = instance->has_states,
		.runqueue_ns = instance->has_states ? (double)instance->runqueue_ns : 0,
		.counted = instance->has_counts,
		.samples = instance->samples,
	};

	for (int state = 0; instance->has_states && state < STATE_COUNT; state++)
		totals.state_ns[state] = (double)instance->state_ns[state];
	for (int i = 0; instance->has_counts && i < PERFMARK_COUNTERS_MAX; i++)
		totals.counts[i] = (double)instance->counts[i];
	if (instance->costs)
		array_for_each(const struct cost, cost, instance->costs)
			if (cost->kind == COST_SAMPLE)
				totals.sampled_ns +=
					(double)cost->amount * trace->prescan.ns_per_unit;
	return totals;
}
