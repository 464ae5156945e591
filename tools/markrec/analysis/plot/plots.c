// SPDX-License-Identifier: GPL-2.0
#include "analysis/plot/plots.h"
#include "base/array.h"

/* Of each kind, in a waterfall. */
#define STEPS_DRAWN 15

static void detail_free(void *detail)
{
	stack_times_release(&((struct cause_detail *)detail)->stacks);
	g_free(detail);
}

static void span_plot_free(void *data)
{
	struct span_plot *plot = data;

	heat_map_release(&plot->normal);
	for (size_t i = 0; i < G_N_ELEMENTS(plot->slow); i++)
		heat_map_release(&plot->slow[i]);
	stack_times_release(&plot->baseline);
	g_clear_pointer(&plot->details, g_ptr_array_unref);
	g_clear_pointer(&plot->detail_of, g_hash_table_unref);
	g_free(plot);
}

static void blame_slow(void *trace, const struct instance *instance, void *stacks)
{
	stack_times_blame(stacks, trace, instance);
}

void plots_init(struct plots *plots, struct trace *trace, unsigned int top)
{
	const struct time_range times = trace_times(trace);

	*plots = (struct plots){ trace, times, top,
				 .levels = { .times = times, .names = trace->names },
				 .unblamed = { blame_slow, trace, .pin = UINT64_MAX } };
	intern_set_init(&plots->spans, sizeof(struct span_plot), span_plot_free);
	waterfalls_init(&plots->waterfalls, trace);
}

void plots_release(struct plots *plots)
{
	waterfalls_release(&plots->waterfalls);
	intern_set_release(&plots->spans);
}

void plots_add_span(struct plots *plots, const struct name *name, const struct name *group)
{
	struct span_plot *plot = intern_set_get(&plots->spans, KEY(name, group));

	plot->normal.times = plots->times;
}

void plots_add_split(struct plots *plots, const struct splits *splits, struct split *split)
{
	struct span_plot *plot = intern_set_get(&plots->spans, KEY(splits->name, split->group));
	const struct heat_map empty = { plots->times, .threshold = split->threshold };
	unsigned int rank = 0;

	plot->splits = splits;
	plot->split = split;
	plot->normal = empty;
	plot->baseline.ignores_preemption = splits->above.ignores_preemption;
	plot->details = g_ptr_array_new_with_free_func(detail_free);
	plot->detail_of = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(plot->slow); i++)
		plot->slow[i] = empty;
	plots->unblamed.longest_ns = MAX(plots->unblamed.longest_ns, splits->longest_ns);

	pointers_for_each(const struct cause, cause, split->causes) {
		pointers_for_each(const struct slow_instance, slow, cause->members)
			heat_map_add(&plot->slow[rank], slow->id.start,
				     (uint64_t)slow->totals.duration);
		rank = rank + 1 < MIN(plots->top, MAX_MARKED_CAUSES) ? rank + 1 : MAX_MARKED_CAUSES;
	}
	/* Without normal instances there are no causes. */
	if (!split->causes->len)
		pointers_for_each(const struct slow_instance, slow, split->slow)
			heat_map_add(&plot->slow[MAX_MARKED_CAUSES], slow->id.start,
				     (uint64_t)slow->totals.duration);
}

static int duration_compare(const void *left, const void *right)
{
	const struct slow_instance *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->totals.duration, a->totals.duration);
}

static void choose_examples(struct plots *plots, struct cause_detail *detail,
			    const struct cause *cause)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new();

	pointers_for_each(struct slow_instance, slow, cause->members)
		if (cause_is_known_of(cause, slow))
			g_ptr_array_add(known, slow);
	g_ptr_array_sort(known, duration_compare);

	for (enum example example = 0; example < EXAMPLE_COUNT; example++) {
		const unsigned int places[] = { [EXAMPLE_MIDDLE] = known->len / 2,
						[EXAMPLE_SLOWEST] = 0,
						[EXAMPLE_QUICKEST] = known->len - 1 };
		const unsigned int least[] = {
			[EXAMPLE_MIDDLE] = 3, [EXAMPLE_SLOWEST] = 1, [EXAMPLE_QUICKEST] = 2
		};
		const struct slow_instance *slow =
			known->len >= least[example] ? g_ptr_array_index(known, places[example]) :
						       NULL;

		if (slow)
			detail->examples[example] =
				waterfalls_add(&plots->waterfalls, slow->id, STEPS_DRAWN);
	}
}

static void add_detail(struct plots *plots, struct span_plot *plot, const struct cause *cause)
{
	struct cause_detail *detail = g_new0(struct cause_detail, 1);

	detail->stacks.ignores_preemption = plot->baseline.ignores_preemption;
	if (cause->culprit.ns > 0 && cause->culprit.kind == BLAME_COINCIDENCE)
		detail->stacks.coincident = cause->culprit.comm;
	g_ptr_array_add(plot->details, detail);
	pointers_for_each(struct slow_instance, slow, cause->members)
		g_hash_table_insert(plot->detail_of, slow, detail);
	choose_examples(plots, detail, cause);
	if (!plot->typical)
		plot->typical =
			waterfalls_add(&plots->waterfalls, plot->split->typical, STEPS_DRAWN);
}

/* Every split's first cause goes before any second one. */
static void choose_details(struct plots *plots)
{
	unsigned int count = 0;

	for (unsigned int rank = 0; rank < MIN(plots->top, MAX_DETAILED_CAUSES); rank++)
		pointers_for_each(struct span_plot, plot, plots->spans.all)
			if (plot->split && rank < plot->split->causes->len &&
			    count++ < MAX_DETAILED_CAUSES)
				add_detail(plots, plot,
					   g_ptr_array_index(plot->split->causes, rank));
}

static void take_slow(struct plots *plots, struct span_plot *plot, struct instance *instance)
{
	struct cause_detail *detail = g_hash_table_lookup(
		plot->detail_of, split_next_slow(plot->split, &plot->slow_seen));

	if (!detail)
		return;
	stack_times_add(&detail->stacks, plots->trace, instance);
	if (plots->trace->events.has_switches)
		lookahead_add(&plots->unblamed, instance, &detail->stacks,
			      plots->trace->history->now);
}

static void take_normal(const struct plots *plots, struct span_plot *plot,
			const struct instance *instance)
{
	heat_map_add(&plot->normal, instance->start, splits_duration(plot->splits, instance));
	if (!plot->details->len)
		return;
	stack_times_add(&plot->baseline, plots->trace, instance);
	if (plots->trace->events.has_switches && split_probes(instance, plot->split->count))
		stack_times_blame(&plot->baseline, plots->trace, instance);
}

static int on_instance(void *context, struct instance *instance)
{
	struct plots *plots = context;
	struct span_plot *plot =
		intern_set_find(&plots->spans, KEY(instance->name, instance->group));

	lookahead_advance(&plots->unblamed, plots->trace->history->now);
	if (!plot || instance->status || (plot->split && !splits_find(plot->splits, instance)))
		return 0;

	if (!plot->split)
		heat_map_add(&plot->normal, instance->start, instance_duration(instance));
	else if (splits_duration(plot->splits, instance) > plot->split->threshold)
		take_slow(plots, plot, instance);
	else
		take_normal(plots, plot, instance);
	return 0;
}

static void on_sample(void *plots, const struct record *sample,
		      const struct stack *stack G_GNUC_UNUSED,
		      struct span_context where G_GNUC_UNUSED)
{
	lookahead_advance(&((struct plots *)plots)->unblamed, sample->time);
}

int plots_gather(struct plots *plots)
{
	struct observer observers[] = {
		{ plots, NEED_STACKS, on_instance, .sample = on_sample,
		  .history_ns = plots->unblamed.longest_ns + 1, .pin = &plots->unblamed.pin },
		levels_observer(&plots->levels),
		{},
	};
	int err;

	choose_details(plots);
	observers[2] = waterfalls_start(&plots->waterfalls);
	err = trace_replay(plots->trace, observers, G_N_ELEMENTS(observers));
	lookahead_advance(&plots->unblamed, UINT64_MAX);
	return err ?: waterfalls_finish(&plots->waterfalls);
}
