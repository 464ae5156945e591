// SPDX-License-Identifier: GPL-2.0
#include "analysis/figures.h"
#include "analysis/stats.h"
#include "base/array.h"

/* Damage shows only at a span's end, too late for the calls inside it, which are then left out. */
bool instance_is_counted_around(const struct instance *instance)
{
	for (; instance_is_recursive(instance); instance = instance->recursion)
		if (!instance->recursion->flaw && instance->recursion->is_admitted)
			return true;
	return false;
}

void figures_add(struct figures *figures, const struct instance *instance)
{
	const uint64_t duration = instance_duration(instance);

	figures->forked += instance->has_forked;
	if (instance->flaw) {
		figures->flaws[instance->flaw]++;
		return;
	}

	if (!figures->durations)
		figures->durations = g_array_new(FALSE, FALSE, sizeof(duration));
	g_array_append_val(figures->durations, duration);
	figures->count++;
	figures->kinds |= 1U << instance->kind;
	figures->duration_sum += duration;
	figures->self_ns += instance_self(instance);
	if (instance_is_counted_around(instance))
		return;

	figures->outermost++;
	figures->total_ns += duration;
	figures->samples += instance->samples;
	figures->timed += instance->has_parts;
	for (int part = 0; instance->has_parts && part < PART_COUNT; part++)
		figures->parts[part] += instance->parts[part];
	figures->counted += instance->has_counts;
	for (int i = 0; instance->has_counts && i < PERFMARK_COUNTERS_MAX; i++)
		figures->counts[i] += instance->counts[i];
	charges_merge(&figures->charges, instance->charges);
}

void figures_release(struct figures *figures)
{
	g_clear_pointer(&figures->durations, g_array_unref);
	charges_clear(&figures->charges);
}

uint64_t figures_percentile(const struct figures *figures, double percent)
{
	return stats_percentile(figures->durations, percent);
}

uint64_t figures_mean(const struct figures *figures)
{
	return figures->duration_sum / figures->count;
}
