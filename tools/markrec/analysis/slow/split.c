// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/slow/split.h"
#include "analysis/aggregate.h"
#include "analysis/stats.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/hash.h"

#define MIN_ONCE_SAMPLED 10

/* About this many of normal instances show what a group, and the other threads, usually do. */
#define PROBES 1024

bool split_probes(const struct instance *instance, uint64_t count)
{
	return hash_number(instance->ordinal) / PROBES <= UINT_MAX / count;
}

static bool is_analysed(const struct splits *splits, const struct instance *instance)
{
	return instance->name == splits->name && !instance_is_counted_around(instance);
}

static int measure(void *context, struct instance *instance)
{
	struct splits *splits = context;
	const uint64_t duration = splits_duration(splits, instance);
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
		split->suspects.ignores_preemption = splits->above.ignores_preemption;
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

static void trace_waits(void *context, const struct instance *instance, void *data)
{
	const struct splits *splits = context;
	struct slow_instance *slow = data;

	slow->shares = suspects_blame(&splits_find(splits, instance)->suspects, splits->trace,
				      instance, slow->totals.sampled_ns);
}

static void on_sample(void *splits, const struct record *sample,
		      const struct stack *stack G_GNUC_UNUSED,
		      struct span_context where G_GNUC_UNUSED)
{
	lookahead_advance(&((struct splits *)splits)->untraced, sample->time);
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
	if (!splits->trace->events.has_switches)
		return;
	if (slow) {
		const struct thread_history *thread =
			history_find(splits->trace->history, instance->tid);

		slow->comm = thread ? thread->comm : NULL;
		lookahead_add(&splits->untraced, instance, slow, splits->trace->history->now);
	} else {
		if (split->max > split->threshold && split_probes(instance, split->count))
			suspects_probe(&split->suspects, splits->trace, instance);
		if (split_probes(instance, splits->count))
			suspects_probe_baseline(&splits->baseline, splits->trace, instance);
		lookahead_advance(&splits->untraced, splits->trace->history->now);
	}
}

struct split *splits_find(const struct splits *splits, const struct instance *instance)
{
	if (!is_analysed(splits, instance) || instance->status || instance->has_lost_records)
		return NULL;
	return intern_set_find(&splits->groups, KEY(instance->group));
}

static void choose_typical(struct split *split, const struct instance *instance, uint64_t duration)
{
	const uint64_t distance = MAX(duration, split->median) - MIN(duration, split->median);

	if (split->typical.name && distance >= split->typical_distance)
		return;
	split->typical = instance_id_of(instance);
	split->typical_distance = distance;
}

static int classify(void *context, struct instance *instance)
{
	struct splits *splits = context;
	struct split *split = splits_find(splits, instance);
	struct slow_instance slow;

	if (!split)
		return 0;

	if (!split->features.all)
		intern_set_init(&split->features, sizeof(struct span_feature), g_free);
	feature_values_find(splits->values, &split->features, splits->trace, &splits->label_kinds,
			    instance);
	slow = (struct slow_instance){
		.totals = totals_of(splits->trace, instance),
		.id = instance_id_of(instance),
		.index = split->normal.instances + split->slow->len,
		.pid = instance->pid,
	};

	if (splits->above.ignores_preemption) {
		slow.totals.duration = (double)splits_duration(splits, instance);
		slow.totals.state_ns[STATE_PREEMPTED] = 0;
	}

	array_for_each(const struct feature_value, value, splits->values) {
		if (!value->feature->seen++)
			value->feature->first_index = slow.index;
		value->feature->last_index = slow.index;
	}

	if (splits_duration(splits, instance) > split->threshold) {
		totals_add(&split->all_slow, &slow.totals);
		slow.values = g_array_copy(splits->values);
		g_ptr_array_add(split->slow, g_memdup2(&slow, sizeof(slow)));
		take_waits(splits, split, g_ptr_array_index(split->slow, split->slow->len - 1),
			   instance);
		return 0;
	}
	take_waits(splits, split, NULL, instance);
	choose_typical(split, instance, splits_duration(splits, instance));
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
		return after->id.end - before->id.end < 3 * split->median ||
		       after->id.start - before->id.end < 3 * split->median;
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
	g_clear_pointer(&split->causes, g_ptr_array_unref);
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

static int require_switches(const struct trace *trace, struct threshold above)
{
	if (!above.ignores_preemption || trace->events.has_switches)
		return 0;
	note("%s has no context switches, so --ignore-preemption cannot tell when threads were preempted",
	     trace->file.name);
	suggest("record with --switch-events");
	return -EINVAL;
}

int splits_init(struct splits *splits, struct trace *trace, const struct name *name,
		struct threshold above)
{
	*splits = (struct splits){
		.trace = trace,
		.name = name,
		.above = above,
		.values = array_of(struct feature_value),
		.baseline.label_kinds = &splits->label_kinds,
		.untraced = { trace_waits, splits, .pin = UINT64_MAX },
	};
	label_kinds_init(&splits->label_kinds, trace->names);
	intern_set_init(&splits->groups, sizeof(struct split), split_free);
	return require_switches(trace, above) ?:
						threshold_require(trace, name->text, &splits->above);
}

static struct observer start_classifying(struct splits *splits)
{
	const unsigned int needs = NEED_STACKS | NEED_WAITS | NEED_CONTENTS |
				   (splits->above.ignores_preemption ? NEED_UNPREEMPTED : 0);

	pointers_for_each(struct split, split, splits->groups.all)
		set_threshold(split, splits->above, splits->trace);
	label_kinds_settle(&splits->label_kinds);
	splits->untraced.longest_ns = splits->longest_ns;
	return (struct observer){ splits,
				  needs,
				  classify,
				  on_marker,
				  on_sample,
				  .history_ns = splits->longest_ns + 1,
				  .pin = &splits->untraced.pin };
}

static void finish_classifying(struct splits *splits)
{
	lookahead_advance(&splits->untraced, UINT64_MAX);
	pointers_for_each(struct split, split, splits->groups.all) {
		count_candidates(split);
		weigh_bursts(split, trace_is_tail_sampled(splits->trace));
		mark_opener(&splits->opener, split);
	}
	g_ptr_array_sort(splits->groups.all, split_compare);
}

int splits_replay(struct splits *all, unsigned int count)
{
	g_autofree struct observer *observers = g_new(struct observer, count);
	int err;

	for (unsigned int i = 0; i < count; i++)
		observers[i] =
			(struct observer){ &all[i], .instance = measure, .marker = learn_label };
	err = trace_replay(all->trace, observers, count);
	for (unsigned int i = 0; i < count; i++)
		observers[i] = start_classifying(&all[i]);
	if (err)
		return err;

	err = trace_replay(all->trace, observers, count);
	for (unsigned int i = 0; i < count; i++)
		finish_classifying(&all[i]);
	return err;
}

int splits_build(struct splits *splits, struct trace *trace, const char *name,
		 struct threshold above)
{
	const struct name *span = intern_string(trace->names, name);
	const int err = trace_require_span(trace, span);

	*splits = (struct splits){};
	return err ?: splits_init(splits, trace, span, above) ?: splits_replay(splits, 1);
}

void splits_release(struct splits *splits)
{
	if (!splits->trace)
		return;

	intern_set_release(&splits->groups);
	label_kinds_release(&splits->label_kinds);
	suspects_release(&splits->baseline);
	g_array_unref(splits->values);
	value_index_release(&splits->by_value);
}
