// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "analysis/speeds.h"
#include "analysis/stats.h"
#include "base/array.h"

static bool is_judged(const struct speeds *speeds, const struct instance *instance)
{
	if (!speeds->span)
		return !instance->parent;
	return instance->name == speeds->span && !instance_is_counted_around(instance);
}

static bool is_whole(const struct instance *instance)
{
	return instance->is_admitted && !instance->status && !instance->has_lost_records;
}

static struct span_speed *span_get(struct speeds *speeds, const struct name *name)
{
	const unsigned int known = speeds->spans.all->len;
	struct span_speed *span = intern_set_get(&speeds->spans, KEY(name));

	if (speeds->spans.all->len == known)
		return span;

	span->above = speeds->above;
	span->has_threshold = threshold_settle(speeds->trace, name->text, &span->above);
	span->threshold = span->above.ns;
	if (span->has_threshold && !span->above.ns)
		span->durations = array_of(uint64_t);
	return span;
}

/* As in the report, a percentile is of all the span's instances, those with a parent too. */
static int measure(void *context, struct instance *instance)
{
	const uint64_t duration = instance_duration(instance);
	struct speeds *speeds = context;
	struct span_speed *span;

	if ((speeds->span && instance->name != speeds->span) || !is_whole(instance) ||
	    instance_is_counted_around(instance))
		return 0;

	span = span_get(speeds, instance->name);
	if (span->durations)
		g_array_append_val(span->durations, duration);
	if (is_judged(speeds, instance)) {
		span->is_judged = true;
		speeds->longest_ns = MAX(speeds->longest_ns, duration);
	}
	return 0;
}

int speeds_measure(struct speeds *speeds, struct trace *trace, const struct name *span,
		   struct threshold above)
{
	int err;

	*speeds = (struct speeds){ trace, span, .above = above };
	intern_set_init(&speeds->spans, sizeof(struct span_speed), g_free);
	/* A threshold that was asked for must hold for every span, so any name will do. */
	err = threshold_is_set(above) ? threshold_require(trace, "", &above) : 0;
	if (!err)
		err = trace_replay(trace, &(struct observer){ speeds, .instance = measure }, 1);

	pointers_for_each(struct span_speed, each, speeds->spans.all) {
		if (each->durations)
			each->threshold = stats_percentile(each->durations, each->above.percent);
		g_clear_pointer(&each->durations, g_array_unref);
	}
	return err;
}

void speeds_release(struct speeds *speeds)
{
	intern_set_release(&speeds->spans);
}

enum speed speeds_judge(const struct speeds *speeds, const struct instance *instance)
{
	const struct span_speed *span;

	if (!is_judged(speeds, instance))
		return SPEED_NONE;

	span = intern_set_find(&speeds->spans, KEY(instance->name));
	if (!span || !span->has_threshold || !is_whole(instance))
		return SPEED_UNKNOWN;
	return instance_duration(instance) > span->threshold ? SPEED_SLOW : SPEED_NORMAL;
}
