// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/extremes.h"
#include "analysis/stats.h"
#include "base/array.h"

/* Times the group's median. The lower factor is enough with this share of the group's time. */
#define ALWAYS_EXTREME 100
#define EXTREME 10
#define MIN_SHARE 0.02

/* Preemption makes an instance extreme only in a group that is about preemption. */
static uint64_t time_of(const struct slow_instance *slow, enum thread_state state)
{
	const double ns =
		state == STATE_PREEMPTED ? slow->totals.duration : mean_unpreempted(&slow->totals);

	return (uint64_t)MAX(ns, 0);
}

void extremes_partition(const struct split *split, const GPtrArray *members,
			enum thread_state state, GPtrArray *usual, GPtrArray *extreme)
{
	g_autoptr(GArray) times = array_of(uint64_t);
	double total = 0, median, limit;

	pointers_for_each(const struct slow_instance, slow, members) {
		const uint64_t ns = time_of(slow, state);

		g_array_append_val(times, ns);
		total += (double)ns;
	}
	median = (double)stats_percentile(times, 50);
	median = MAX(median, (double)split->median);
	limit = CLAMP(MIN_SHARE * total, EXTREME * median, ALWAYS_EXTREME * median);

	pointers_for_each(struct slow_instance, slow, members)
		g_ptr_array_add((double)time_of(slow, state) > limit ? extreme : usual, slow);
}

/* The mean that it compares with weighs each instance by its own duration. */
GPtrArray *extremes_without_short(const GPtrArray *members, double factor)
{
	GPtrArray *kept = g_ptr_array_new();
	double sum = 0, squares = 0;

	pointers_for_each(const struct slow_instance, slow, members) {
		sum += slow->totals.duration;
		squares += slow->totals.duration * slow->totals.duration;
	}
	pointers_for_each(struct slow_instance, slow, members)
		if (slow->totals.duration * factor * sum >= squares)
			g_ptr_array_add(kept, slow);
	return kept;
}
