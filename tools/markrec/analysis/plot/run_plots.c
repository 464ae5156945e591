// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/plot/run_plots.h"
#include "base/array.h"

#define CONFIDENCE 0.95

/* One span in the run that is being read. */
struct run_span {
	struct key key;
	struct run_plot *plot;
	struct stack_times stacks;
};

struct run {
	const struct trace *trace;
	enum flame_side side;
	struct intern_set spans;
};

static void function_free(void *data)
{
	struct function_change *function = data;

	for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++)
		g_array_unref(function->runs[side]);
	g_free(function);
}

static void run_plot_free(void *data)
{
	struct run_plot *plot = data;

	for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++)
		heat_map_release(&plot->durations[side]);
	flame_release(&plot->flame);
	intern_set_release(&plot->functions);
	g_free(plot);
}

struct run_plots *run_plots_new(struct intern_table *names)
{
	struct run_plots *plots = g_new0(struct run_plots, 1);

	plots->names = names;
	intern_set_init(&plots->spans, sizeof(struct run_plot), run_plot_free);
	return plots;
}

void run_plots_free(struct run_plots *plots)
{
	intern_set_release(&plots->spans);
	g_free(plots);
}

static struct run_plot *plot_get(struct run_plots *plots, const struct row *row)
{
	const struct key key =
		KEY(intern_copy(plots->names, row->name), intern_copy(plots->names, row->group));
	struct run_plot *plot = intern_set_find(&plots->spans, key);

	if (plot || plots->spans.all->len == MAX_RUN_PLOTS) {
		plots->has_more |= !plot;
		return plot;
	}
	plot = intern_set_get(&plots->spans, key);
	flame_init(&plot->flame, plots->names);
	intern_set_init(&plot->functions, sizeof(struct function_change), function_free);
	return plot;
}

static int on_instance(void *context, struct instance *instance)
{
	const struct run *run = context;
	struct run_span *span = intern_set_find(&run->spans, KEY(instance->name, instance->group));

	if (!span || instance->status)
		return 0;
	heat_map_add(&span->plot->durations[run->side], 0, instance_duration(instance));
	if (!instance->has_lost_records && !instance_is_counted_around(instance))
		stack_times_add(&span->stacks, run->trace, instance);
	return 0;
}

static void add_function(struct run_plot *plot, enum flame_side side, const struct stack_time *time,
			 uint64_t instances)
{
	const bool is_blocked = time->branch.root == NODE_OFF_CPU;
	const struct name *name = intern_copy(plot->flame.labels, time->stack->function->label);
	struct function_change *function =
		intern_set_get(&plot->functions, KEY(name, GINT_TO_POINTER(is_blocked)));

	for (enum flame_side each = 0; !function->function && each < FLAME_SIDE_COUNT; each++)
		function->runs[each] = array_of(double);
	function->function = name;
	function->is_blocked = is_blocked;
	g_array_set_size(function->runs[side], plot->runs[side]);
	*array_at(double, function->runs[side], plot->runs[side] - 1) +=
		time->ns / (double)instances;
}

static void take_run(const struct run_span *span, enum flame_side side, double ns_per_sample)
{
	if (!span->stacks.instances)
		return;

	span->plot->runs[side]++;
	span->plot->sample_ns[side] += ns_per_sample / (double)span->stacks.instances;
	stack_times_draw(&span->stacks, &span->plot->flame, side);
	if (span->stacks.times.all)
		pointers_for_each(const struct stack_time, time, span->stacks.times.all)
			if (time->stack)
				add_function(span->plot, side, time, span->stacks.instances);
}

static void run_span_free(void *span)
{
	stack_times_release(&((struct run_span *)span)->stacks);
	g_free(span);
}

static unsigned int measures_of(const struct trace *trace)
{
	const struct event_roles *events = &trace->events;
	const bool measures[] = { trace->prescan.ns_per_unit > 0,
				  events->profile && !events->profile->attr.exclude_kernel,
				  events->has_stacks, events->has_switches,
				  events->has_wait_stacks };
	unsigned int bits = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(measures); i++)
		bits |= (unsigned int)measures[i] << i;
	return bits;
}

int run_plots_add(struct run_plots *plots, enum flame_side side, const struct span_tree *tree)
{
	struct run run = { .trace = tree->trace, .side = side };
	struct observer observer = { &run, NEED_STACKS, .instance = on_instance };
	int err;

	intern_set_init(&run.spans, sizeof(struct run_span), run_span_free);
	pointers_for_each(const struct row, row, tree->in_order) {
		struct run_plot *plot = row->aggregate.count ? plot_get(plots, row) : NULL;
		struct run_span *span =
			plot ? intern_set_get(&run.spans, KEY(row->name, row->group)) : NULL;

		if (!span)
			continue;
		span->plot = plot;
		if (tree->trace->events.has_wait_stacks)
			observer.history_ns = MAX(observer.history_ns,
						  aggregate_percentile(&row->aggregate, 100) + 1);
	}
	err = trace_replay(tree->trace, &observer, 1);
	pointers_for_each(const struct run_span, span, run.spans.all)
		take_run(span, side, tree->trace->prescan.ns_per_sample);
	intern_set_release(&run.spans);

	plots->lacks_waits |= tree->trace->history->was_cut;
	plots->are_unlike |= plots->runs++ && plots->measures != measures_of(tree->trace);
	plots->measures = measures_of(tree->trace);
	return err;
}

static int change_compare(const void *left, const void *right)
{
	const struct function_change *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(fabs(b->change.middle), fabs(a->change.middle));
}

/*
 * Runs with a few samples each may agree by chance, and then look free of noise. So the interval is
 * at least that of Poisson counts at the higher side's rate, by the normal tail's bound.
 */
static void allow_for_sampling(struct function_change *function, const struct run_plot *plot,
			       double confidence)
{
	const double ns = MAX(function->ns[FLAME_BEFORE], function->ns[FLAME_AFTER]);
	struct interval *change = &function->change;
	double variance = 0, reach;

	for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++)
		variance += ns * plot->sample_ns[side] / plot->runs[side] / plot->runs[side];
	reach = sqrt(-2 * log(1 - confidence) * variance);
	change->low = MIN(change->low, change->middle - reach);
	change->high = MAX(change->high, change->middle + reach);
}

/* The page lists the greatest of many changes, so the intervals have Bonferroni's correction. */
void run_plot_compare(struct run_plot *plot)
{
	const double confidence = 1 - (1 - CONFIDENCE) / MAX(plot->functions.all->len, 1);

	for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++)
		flame_scale(&plot->flame, side, 1.0 / plot->runs[side]);
	pointers_for_each(struct function_change, function, plot->functions.all) {
		for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++)
			function->ns[side] = stats_mean(
				g_array_set_size(function->runs[side], plot->runs[side]));
		function->change.middle = function->ns[FLAME_AFTER] - function->ns[FLAME_BEFORE];
		function->has_interval =
			plot->runs[FLAME_BEFORE] > 1 && plot->runs[FLAME_AFTER] > 1;
		if (function->has_interval)
			function->change =
				stats_difference(function->runs[FLAME_BEFORE],
						 function->runs[FLAME_AFTER], confidence);
		if (function->has_interval && !function->is_blocked)
			allow_for_sampling(function, plot, confidence);
	}
	g_ptr_array_sort(plot->functions.all, change_compare);
}
