// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/cause.h"
#include "base/array.h"

struct totals totals_of_all(const GPtrArray *members)
{
	struct totals totals = {};

	pointers_for_each(const struct slow_instance, slow, members)
		totals_add(&totals, &slow->totals);
	return totals;
}

struct cause cause_of(GPtrArray *members, enum thread_state state)
{
	return (struct cause){ .state = state,
			       .members = members,
			       .totals = totals_of_all(members) };
}

double cause_bursts(const struct cause *cause)
{
	double bursts = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members)
		bursts += slow->weight;
	return bursts;
}
