// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/slow/split.h"
#include "analysis/aggregate.h"
#include "analysis/stats.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/hash.h"

#define MIN_ONCE_SAMPLED 10
#define DEFAULT_PERCENTILE 99

/* About this many of normal instances show what a group, and the other threads, usually do. */
#define PROBES 1024

struct untraced {
	struct split *split;
	struct slow_instance *slow;
	struct instance *instance;
	uint64_t since; /* not its end, which a complete span may have anywhere */
};

static bool is_analysed(const struct splits *splits, const struct instance *instance)
{
	return instance->name == splits->name && !instance_is_counted_around(instance);
}

static uint64_t duration_of(const struct splits *splits, const struct instance *instance)
{
	return splits->ignores_preemption ? instance_unpreempted(instance) :
					    instance_duration(instance);
}

static int measure(void *context, struct instance *instance)
{
	struct splits *splits = context;
	const uint64_t duration = duration_of(splits, instance);
	struct split *split;

	if (instance->name == splits->name)
		value_index_add(&splits->by_value, instance);
	if (!is_analysed(splits, instance))
		return 0;

	split = intern_set_get(&splits->groups, KEY(instance->group));
	if (!split->slow) {
		split->slow = g_ptr_array_new();
		split->suspects.baseline = &splits->baseline;
		split->suspects.label_kinds = &splits->label_kinds;
		split->suspects.ns_per_sample = splits->trace->prescan.ns_per_sample;
		split->suspects.ignores_preemption = splits->ignores_preemption;
		split->durations = array_of(uint64_t);
		split->once_sampled = array_of(uint64_t);
	}
	if (instance->status || instance->has_lost_records) {
		split->left_out++;
	} else {
		g_array_append_val(split->durations, duration);
		splits->count++;
		splits->longest_ns = MAX(splits->longest_ns, instance_duration(instance));
		split->max = MAX(split->max, duration);
		split->sampled += instance->samples > 0;
		if (instance->samples == 1 &&
		    (double)duration < splits->trace->prescan.ns_per_sample / 2)
			g_array_append_val(split->once_sampled, duration);
	}
	return trace_check_rows(splits->trace, splits->groups.all->len);
}

static void learn_label(void *splits, const struct record *record,
			struct span_context where G_GNUC_UNUSED)
{
	label_kinds_learn(&((struct splits *)splits)->label_kinds, &record->marker);
}

static uint64_t median_below(const GArray *durations, uint64_t threshold)
{
	unsigned int below = 0;

	array_for_each(const uint64_t, duration, durations)
		below += *duration <= threshold;
	return stats_percentile((GArray *)durations, 50.0 * below / durations->len);
}

static void set_threshold(struct split *split, struct threshold above, const struct trace *trace)
{
	const double ns_per_sample = trace->prescan.ns_per_sample;
	split->count = split->durations->len;
	if (split->count) {
		split->median = trace_is_tail_sampled(trace) ?
					median_below(split->durations, above.ns) :
					stats_percentile(split->durations, 50);
		split->threshold =
			above.ns ? above.ns : stats_percentile(split->durations, above.percent);
	}
	/* A sample's cost can be measured only where the usual instance has no sample. */
	if (split->once_sampled->len >= MIN_ONCE_SAMPLED &&
	    (double)split->median < ns_per_sample / 4) {
		const uint64_t sampled = stats_percentile(split->once_sampled, 50);

		split->sample_cost = sampled - MIN(sampled, split->median);
	}
	g_clear_pointer(&split->durations, g_array_unref);
	g_clear_pointer(&split->once_sampled, g_array_unref);
}

/* Traces the waits of the slow instances that ended before that time. */
static void trace_waits(struct splits *splits, uint64_t time)
{
	struct untraced *next;

	while ((next = g_queue_peek_head(&splits->untraced)) &&
	       next->since + BLAME_LOOKAHEAD_NS < time) {
		next->slow->shares = suspects_blame(&next->split->suspects, splits->trace,
						    next->instance, next->slow->totals.sampled_ns);
		instance_unref(next->instance);
		g_free(g_queue_pop_head(&splits->untraced));
	}
	splits->trace->history->pinned =
		next ? next->since - MIN(next->since, splits->longest_ns) : UINT64_MAX;
}

static void on_sample(void *splits, const struct record *sample,
		      const struct stack *stack G_GNUC_UNUSED,
		      struct span_context where G_GNUC_UNUSED)
{
	trace_waits(splits, sample->time);
}

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	struct splits *splits = context;
	struct opener *opener = &splits->opener;

	if (record->marker.kind != PERFMARK_KIND_BEGIN || !where.span ||
	    where.span->name != splits->name)
		return;
	if (!opener->begins++ && record->marker.caller) {
		opener->address = record->marker.caller;
		opener->site =
			stacks_call_site(&splits->trace->stacks, splits->trace->machine, record);
	}
	opener->own_begins += record->marker.caller == opener->address;
}

/*
 * A function without a frame pointer hides its caller. So the caller may be in no normal stack,
 * though every instance runs under it.
 */
static void mark_opener(const struct opener *opener, const struct split *split)
{
	for (const struct stack *frame = opener->site; frame && split->features.all;
	     frame = frame->caller) {
		struct span_feature *feature =
			features_find_function(&split->features, frame->function);

		if (feature)
			feature->opens_span = opener->own_begins >= opener->begins * 9 / 10;
	}
}

static void take_waits(struct splits *splits, struct split *split, struct slow_instance *slow,
		       struct instance *instance)
{
	const struct untraced untraced = { split, slow, instance, splits->trace->history->now };

	if (!splits->trace->events.has_switches)
		return;
	if (slow) {
		const struct thread_history *thread =
			history_find(splits->trace->history, instance->tid);

		slow->comm = thread ? thread->comm : NULL;
		instance_ref(instance);
		g_queue_push_tail(&splits->untraced, g_memdup2(&untraced, sizeof(untraced)));
	} else {
		const guint lot = hash_number(instance->ordinal);

		if (split->max > split->threshold && lot / PROBES <= UINT_MAX / split->count)
			suspects_probe(&split->suspects, splits->trace, instance);
		if (lot / PROBES <= UINT_MAX / splits->count)
			suspects_probe_baseline(&splits->baseline, splits->trace, instance);
	}
	trace_waits(splits, splits->trace->history->now);
}

static int classify(void *context, struct instance *instance)
{
	struct splits *splits = context;
	struct split *split = is_analysed(splits, instance) ?
				      intern_set_find(&splits->groups, KEY(instance->group)) :
				      NULL;
	struct slow_instance slow;

	if (!split || instance->status || instance->has_lost_records)
		return 0;

	if (!split->features.all)
		intern_set_init(&split->features, sizeof(struct span_feature), g_free);
	feature_values_find(splits->values, &split->features, splits->trace, &splits->label_kinds,
			    instance);
	slow = (struct slow_instance){
		.totals = totals_of(splits->trace, instance),
		.value = instance->value,
		.index = split->normal.instances + split->slow->len,
		.pid = instance->pid,
		.start = instance->start,
		.end = instance->end,
	};

	if (splits->ignores_preemption) {
		slow.totals.duration = (double)duration_of(splits, instance);
		slow.totals.state_ns[STATE_PREEMPTED] = 0;
	}

	array_for_each(const struct feature_value, value, splits->values) {
		if (!value->feature->seen++)
			value->feature->first_index = slow.index;
		value->feature->last_index = slow.index;
	}

	if (duration_of(splits, instance) > split->threshold) {
		totals_add(&split->all_slow, &slow.totals);
		slow.values = g_array_copy(splits->values);
		g_ptr_array_add(split->slow, g_memdup2(&slow, sizeof(slow)));
		take_waits(splits, split, g_ptr_array_index(split->slow, split->slow->len - 1),
			   instance);
		return 0;
	}
	take_waits(splits, split, NULL, instance);
	totals_add(&split->normal, &slow.totals);
	array_for_each(const struct feature_value, value, splits->values)
		feature_total_add(&value->feature->normal, value->total);
	return 0;
}

/* A tail-sampled recording lacks the instances between two slow ones, so time must tell. */
static bool follows_closely(const struct split *split, const struct slow_instance *before,
			    const struct slow_instance *after, bool is_tail_sampled)
{
	if (is_tail_sampled)
		return after->end - before->end < 3 * split->median ||
		       after->start - before->end < 3 * split->median;
	return after->index - before->index <= 2;
}

static void weigh_bursts(const struct split *split, bool is_tail_sampled)
{
	struct slow_instance **slow = (struct slow_instance **)split->slow->pdata;

	for (unsigned int first = 0, end = 1; first < split->slow->len; end++) {
		const unsigned int size = end - first;

		if (end < split->slow->len &&
		    follows_closely(split, slow[end - 1], slow[end], is_tail_sampled))
			continue;
		while (first < end)
			slow[first++]->weight = 1.0 / size;
	}
}

/* A rare text is tested only through its kind, so a million of them do not raise the bar. */
static void count_candidates(struct split *split)
{
	if (split->features.all)
		pointers_for_each(const struct span_feature, feature, split->features.all)
			split->candidates += !feature->label_kind || feature->seen >= MIN_SLOW;
}

static void split_free(void *data)
{
	struct split *split = data;

	pointers_for_each(struct slow_instance, slow, split->slow) {
		g_array_unref(slow->values);
		g_clear_pointer(&slow->shares, g_array_unref);
		g_free(slow);
	}
	g_ptr_array_unref(split->slow);
	intern_set_release(&split->features);
	suspects_release(&split->suspects);
	g_free(split);
}

static int split_compare(const void *left, const void *right)
{
	const struct split *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(split_extra_ns(b, &b->all_slow), split_extra_ns(a, &a->all_slow)) ?:
		       COMPARE(b->normal.duration, a->normal.duration);
}

/* A tail-sampled recording has no percentiles, so the default is the threshold of its rule. */
static int resolve_threshold(const struct trace *trace, const char *name, struct threshold *above)
{
	if (above->ns)
		return 0;
	if (!trace_is_tail_sampled(trace)) {
		above->percent = above->percent > 0 ? above->percent : DEFAULT_PERCENTILE;
		return 0;
	}

	array_for_each(const struct keep_rule, kept, trace->file.header->keep_rules)
		if (!strcmp(kept->span, name) && above->percent <= 0)
			above->ns = kept->above_ns;
	if (above->ns)
		return 0;
	note("%s is tail-sampled (--keep-slow), so its percentiles are not the run's",
	     trace->file.name);
	suggest("--above with a time, such as 5ms");
	return -EINVAL;
}

static int require_switches(const struct trace *trace, struct threshold above)
{
	if (!above.ignores_preemption || trace->events.has_switches)
		return 0;
	note("%s has no context switches, so --ignore-preemption cannot tell when threads were preempted",
	     trace->file.name);
	suggest("record with --switch-events");
	return -EINVAL;
}

int splits_build(struct splits *splits, struct trace *trace, const char *name,
		 struct threshold above)
{
	const struct observer first = { .context = splits,
					.instance = measure,
					.marker = learn_label };
	struct observer second = { splits, NEED_STACKS | NEED_WAITS | NEED_CONTENTS,
				   .instance = classify, .marker = on_marker, .sample = on_sample };
	int err;

	*splits = (struct splits){ .trace = trace };
	splits->name = intern_string(trace->names, name);
	splits->ignores_preemption = above.ignores_preemption;
	splits->values = array_of(struct feature_value);
	label_kinds_init(&splits->label_kinds, trace->names);
	splits->baseline.label_kinds = &splits->label_kinds;
	intern_set_init(&splits->groups, sizeof(struct split), split_free);

	err = trace_require_span(trace, splits->name) ?:
		      require_switches(trace, above)  ?:
							resolve_threshold(trace, name, &above);
	if (err)
		return err;

	err = trace_replay(trace, &first, 1);
	pointers_for_each(struct split, split, splits->groups.all)
		set_threshold(split, above, trace);
	if (err)
		return err;

	label_kinds_settle(&splits->label_kinds);
	second.needs |= above.ignores_preemption ? NEED_UNPREEMPTED : 0;
	second.history_ns = splits->longest_ns + 1;
	err = trace_replay(trace, &second, 1);
	trace_waits(splits, UINT64_MAX);
	pointers_for_each(struct split, split, splits->groups.all) {
		count_candidates(split);
		weigh_bursts(split, trace_is_tail_sampled(trace));
		mark_opener(&splits->opener, split);
	}
	g_ptr_array_sort(splits->groups.all, split_compare);
	return err;
}

void splits_release(struct splits *splits)
{
	intern_set_release(&splits->groups);
	label_kinds_release(&splits->label_kinds);
	suspects_release(&splits->baseline);
	g_array_unref(splits->values);
	value_index_release(&splits->by_value);
}
