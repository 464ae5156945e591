// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/weights.h"
#include "base/array.h"

struct census {
	const struct name *span;
	uint64_t above_ns;
	uint64_t all;
	uint64_t normal;
};

static int count_instance(void *context, struct instance *instance)
{
	struct census *census = context;

	if (instance->name == census->span && !instance->is_partial) {
		census->all++;
		census->normal +=
			!instance->status && instance_duration(instance) <= census->above_ns;
	}
	return 0;
}

/*
 * The normal instances are counted, since the file may have more than the rule drew: those inside
 * another rule's. If it has fewer, as a snapshot does, the rule's counts are of a longer time.
 */
static int weigh_by_rule(struct weights *weights, struct trace *trace, const struct name *span,
			 const struct keep_rule *rule)
{
	struct census census = { .span = span, .above_ns = rule->above_ns };
	const struct observer observer = { &census, NEED_UNFILTERED, .instance = count_instance };
	const int err = trace_replay(trace, &observer, 1);

	weights->kept_above_ns = rule->above_ns;
	if (rule->normal <= census.normal)
		weights->of_normal = 1;
	else if (census.normal && census.all >= rule->slow + rule->normal_kept)
		weights->of_normal = (double)rule->normal / (double)census.normal;
	return err;
}

int weights_find(struct weights *weights, struct trace *trace, const struct name *span)
{
	*weights = (struct weights){ UINT64_MAX, trace_is_tail_sampled(trace) ? NAN : 1 };
	array_for_each(const struct keep_rule, rule, trace->file.header->keep_rules)
		if (!strcmp(rule->span, span->text))
			return weigh_by_rule(weights, trace, span, rule);
	return 0;
}

double weights_of(const struct weights *weights, const struct instance *instance)
{
	if (instance->status)
		return NAN;
	return instance_duration(instance) > weights->kept_above_ns ? 1 : weights->of_normal;
}
