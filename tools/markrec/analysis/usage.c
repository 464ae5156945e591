// SPDX-License-Identifier: GPL-2.0
#include "analysis/usage.h"
#include "base/array.h"

void usage_add(struct usage_sums *sum, const struct usage_sums *more)
{
	sum->instances += more->instances;
	sum->duration += more->duration;
	sum->timed += more->timed;
	for (int part = 0; part < PART_COUNT; part++)
		sum->parts[part] += more->parts[part];
	sum->counted += more->counted;
	for (int i = 0; i < PERFMARK_COUNTERS_MAX; i++)
		sum->counts[i] += more->counts[i];
	sum->samples += more->samples;
	sum->sampled_ns += more->sampled_ns;
}

struct usage_sums usage_of(const struct study *study, const struct instance *instance)
{
	struct usage_sums usage = {
		.instances = 1,
		.duration = (double)instance_duration(instance),
		.timed = instance->has_parts,
		.counted = instance->has_counts,
		.samples = instance->samples,
	};

	for (int part = 0; instance->has_parts && part < PART_COUNT; part++)
		usage.parts[part] = (double)instance->parts[part];
	for (int i = 0; instance->has_counts && i < PERFMARK_COUNTERS_MAX; i++)
		usage.counts[i] = (double)instance->counts[i];
	if (instance->charges)
		array_for_each(const struct charge, charge, instance->charges)
			if (charge->kind == CHARGE_SAMPLE)
				usage.sampled_ns +=
					(double)charge->amount * study->survey.ns_per_unit;
	return usage;
}
