// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>

#include "analysis/diff.h"
#include "analysis/span_tree.h"
#include "base/array.h"
#include "base/diagnostic.h"

#define CONFIDENCE 0.95

/* The share of incomplete instances may rise by this much before a pass is in doubt. */
#define MORE_INCOMPLETE 0.005

static void series_free(void *data)
{
	struct series *series = data;

	for (int side = 0; side < SIDE_COUNT; side++)
		g_array_unref(series->runs[side]);
	g_free(series);
}

void diff_init(struct diff *diff, bool has_plots)
{
	*diff = (struct diff){ .names = intern_table_new() };
	intern_set_init(&diff->series, sizeof(struct series), series_free);
	diff->plots = has_plots ? run_plots_new(diff->names) : NULL;
}

void diff_release(struct diff *diff)
{
	g_clear_pointer(&diff->plots, run_plots_free);
	intern_set_release(&diff->series);
	intern_table_free(diff->names);
}

static uint64_t incomplete_in(const struct row *row)
{
	uint64_t count = 0;

	for (enum span_status status = SPAN_DOUBLED; status < SPAN_INHERITED; status++)
		count += row->aggregate.statuses[status];
	return count;
}

/* A span's count is observed before its other metrics, and so starts their block. */
static unsigned int block_of(const struct diff *diff, const struct series *series)
{
	const struct series *count =
		intern_set_find(&diff->series, KEY(series->span, series->group,
						   intern_string(diff->names, "count")));

	return count == series ? diff->series.all->len : count->block;
}

static int series_compare(const void *left, const void *right)
{
	return COMPARE((*(struct series *const *)left)->block,
		       (*(struct series *const *)right)->block);
}

/* A value of NAN means that the metric was not counted. */
static void observe(struct diff *diff, enum side side, const struct row *row, const char *metric,
		    enum metric_unit unit, double value)
{
	struct series *series =
		intern_set_get(&diff->series, KEY(intern_copy(diff->names, row->name),
						  intern_copy(diff->names, row->group),
						  intern_string(diff->names, metric)));

	if (!series->block) {
		series->block = block_of(diff, series);
		for (int each = 0; each < SIDE_COUNT; each++)
			series->runs[each] = array_of(double);
	}
	series->unit = unit;
	series->complete[side] += row->aggregate.count;
	series->incomplete[side] += incomplete_in(row);
	if (isnan(value))
		series->uncounted++;
	else
		g_array_append_val(series->runs[side], value);
}

static void observe_row(struct diff *diff, enum side side, const struct row *row,
			const struct event_roles *events)
{
	const struct aggregate *aggregate = &row->aggregate;

	observe(diff, side, row, "count", METRIC_COUNT, (double)aggregate->count);
	observe(diff, side, row, "p50", METRIC_NS, (double)aggregate_percentile(aggregate, 50));
	observe(diff, side, row, "p90", METRIC_NS, (double)aggregate_percentile(aggregate, 90));
	observe(diff, side, row, "p99", METRIC_NS, (double)aggregate_percentile(aggregate, 99));
	observe(diff, side, row, "mean", METRIC_NS, (double)aggregate_mean(aggregate));
	observe(diff, side, row, "on-cpu", METRIC_NS,
		aggregate->timed ?
			(double)aggregate->state_ns[STATE_ON_CPU] / (double)aggregate->timed :
			NAN);
	for (unsigned int i = 0; i < events->counter_count; i++)
		observe(diff, side, row, events->counters[i]->name, METRIC_COUNT,
			aggregate->counted && attr_can_count(&events->counters[i]->attr) ?
				(double)aggregate->counts[i] / (double)aggregate->counted :
				NAN);
}

static int observe_trace(struct diff *diff, enum side side, struct trace *trace)
{
	struct span_tree tree;
	int err = span_tree_build(&tree, trace, TREE_FLAT);

	pointers_for_each(const struct row, row, tree.in_order) {
		diff->incomplete += incomplete_in(row);
		if (row->aggregate.count)
			observe_row(diff, side, row, &trace->events);
	}
	/* The sort is stable, so a counter that earlier files lack goes last in its block. */
	g_ptr_array_sort(diff->series.all, series_compare);
	if (!err && diff->plots)
		err = run_plots_add(diff->plots, side == SIDE_OLD ? FLAME_BEFORE : FLAME_AFTER,
				    &tree);
	span_tree_release(&tree);
	return err;
}

static void observe_start(struct diff *diff, enum side side, const struct trace *trace)
{
	const uint64_t offset = trace->file.header->origin.wall_offset;
	const uint64_t start = trace->prescan.times.start + offset;
	struct time_range *starts = &diff->starts[side];

	starts->start = diff->runs[side] ? MIN(starts->start, start) : start;
	starts->end = MAX(starts->end, start);
	diff->dated_runs += offset != 0;
}

bool diff_sides_are_consecutive(const struct diff *diff)
{
	const struct time_range *old = &diff->starts[SIDE_OLD], *new = &diff->starts[SIDE_NEW];

	if (diff->dated_runs && diff->dated_runs < diff->runs[SIDE_OLD] + diff->runs[SIDE_NEW])
		return false;
	return MIN(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]) > 1 &&
	       (old->end < new->start || new->end < old->start);
}

int diff_add(struct diff *diff, enum side side, struct trace *trace)
{
	int err;

	if (trace_is_tail_sampled(trace))
		return fail(-EINVAL,
			    "%s is tail-sampled (--keep-slow), so its statistics are biased",
			    trace->file.name);

	err = observe_trace(diff, side, trace);
	observe_start(diff, side, trace);
	diff->runs[side]++;
	diff->has_damage |= trace->is_damaged;
	diff->has_multiplexing |=
		trace->events.counter_count && trace->events.counters[0]->missed_ppm;
	return err;
}

static bool all_positive(const GArray *values)
{
	array_for_each(const double, value, values)
		if (*value <= 0)
			return false;
	return true;
}

static GArray *scaled(const GArray *values, bool as_logarithms)
{
	GArray *copy = g_array_copy((GArray *)values);

	array_for_each(double, value, copy)
		*value = as_logarithms ? log(*value) : *value;
	return copy;
}

static double as_share(double difference, double old, bool of_logarithms)
{
	if (of_logarithms)
		return expm1(difference);
	return old > 0 ? difference / old : difference > 0 ? INFINITY : 0;
}

/* Noise multiplies a time, so the test is on logarithms, unless a value of 0 rules that out. */
static struct change series_change(const struct series *series, double confidence)
{
	const bool logs =
		all_positive(series->runs[SIDE_OLD]) && all_positive(series->runs[SIDE_NEW]);
	g_autoptr(GArray) old = scaled(series->runs[SIDE_OLD], logs);
	g_autoptr(GArray) new = scaled(series->runs[SIDE_NEW], logs);
	struct change change = {
		.is_comparable = old->len && new->len,
		.has_interval = old->len > 1 && new->len > 1,
		.typical = { stats_mean(old), stats_mean(new) },
	};
	const double base = change.typical[SIDE_OLD];
	struct interval difference = { .middle = change.typical[SIDE_NEW] - base };

	if (change.has_interval)
		difference = stats_difference(old, new, confidence);
	change.share = (struct interval){ as_share(difference.low, base, logs),
					  as_share(difference.middle, base, logs),
					  as_share(difference.high, base, logs) };
	for (int side = 0; logs && side < SIDE_COUNT; side++)
		change.typical[side] = exp(change.typical[side]);
	return change;
}

static bool limit_covers(const struct limit *limit, const struct series *series)
{
	return (!limit->span || name_is(series->span, limit->span, strlen(limit->span))) &&
	       event_name_match(series->metric->text, limit->metric) != NAME_DIFFERS;
}

/* A limit that names the span wins over one that does not; otherwise the last one wins. */
static const struct limit *series_limit(const struct series *series, const GArray *limits)
{
	const struct limit *best = NULL;

	array_for_each(const struct limit, limit, limits)
		if (limit_covers(limit, series) && (!best || limit->span || !best->span))
			best = limit;
	return best;
}

static double incomplete_share(const struct series *series, enum side side)
{
	return (double)series->incomplete[side] /
	       (double)MAX(series->incomplete[side] + series->complete[side], 1);
}

/* An instance that never ends has no duration, and may be the slowest of all. */
static bool series_lacks_data(const struct series *series, const struct diff *diff)
{
	return series->runs[SIDE_NEW]->len * diff->runs[SIDE_OLD] <
		       series->runs[SIDE_OLD]->len * diff->runs[SIDE_NEW] ||
	       incomplete_share(series, SIDE_NEW) >
		       incomplete_share(series, SIDE_OLD) + MORE_INCOMPLETE;
}

static bool series_is_new(const struct series *series)
{
	return !series->runs[SIDE_OLD]->len && !series->uncounted;
}

static enum diff_finding series_finding(const struct series *series)
{
	if (!series->change.is_comparable && series->uncounted)
		return FINDING_NOT_COUNTED;
	if (!series->change.is_comparable)
		return series->runs[SIDE_OLD]->len ? FINDING_ONLY_OLD : FINDING_ONLY_NEW;
	if (!series->change.has_interval)
		return FINDING_NOISE_UNKNOWN;
	if (series->change.share.low > 0)
		return FINDING_HIGHER;
	return series->change.share.high < 0 ? FINDING_LOWER : FINDING_WITHIN_NOISE;
}

/* With Bonferroni's correction, all checks together give a false regression at most 1 time in 40. */
static enum verdict series_verdict(const struct series *series, const struct diff *diff)
{
	const struct change corrected = series_change(series, 1 - (1 - CONFIDENCE) / diff->checks);

	if (!series->change.has_interval)
		return VERDICT_INCONCLUSIVE;
	if (corrected.share.low > series->limit->share)
		return VERDICT_REGRESSED;
	if (series->change.share.high <= series->limit->share && !series_lacks_data(series, diff))
		return VERDICT_PASSED;
	return VERDICT_INCONCLUSIVE;
}

static bool limit_covers_any(const struct limit *limit, const struct diff *diff, bool counts_new)
{
	pointers_for_each(const struct series, series, diff->series.all)
		if ((counts_new || !series_is_new(series)) && limit_covers(limit, series))
			return true;
	return false;
}

static void series_judge(struct series *series, struct diff *diff)
{
	series->change = series_change(series, CONFIDENCE);
	series->finding = series_finding(series);
	/* A new span is exempt from a limit, unless the limit has only new spans to check. */
	if (series->limit && series_is_new(series) && limit_covers_any(series->limit, diff, false))
		series->limit = NULL;
	if (series->limit)
		series->verdict = series_verdict(series, diff);
	diff->verdict = MAX(diff->verdict, series->verdict);
	diff->lacks_data |= !series_is_new(series) && series_lacks_data(series, diff);
}

int diff_judge(struct diff *diff, const GArray *limits)
{
	/* A limit that covers nothing would always pass, so it is an error. */
	array_for_each(const struct limit, limit, limits) {
		if (limit_covers_any(limit, diff, true))
			continue;
		note("--fail-above: these recordings have no %s of %s%s%s", limit->metric,
		     limit->span ? "a span '" : "any span", limit->span ? limit->span : "",
		     limit->span ? "'" : "");
		suggest("p50, p90, p99, mean, on-cpu, count, or an event from --count");
		return -ENOENT;
	}
	pointers_for_each(struct series, series, diff->series.all) {
		series->limit = series_limit(series, limits);
		diff->checks += series->limit != NULL;
	}
	pointers_for_each(struct series, series, diff->series.all)
		series_judge(series, diff);
	return 0;
}
