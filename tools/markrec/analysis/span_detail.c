// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/span_detail.h"
#include "base/array.h"

#define MAX_BUCKETS 16

static void child_event_clear(void *child_event)
{
	g_bytes_unref(((struct child_event *)child_event)->text);
}

static void child_events_free(void *data)
{
	struct child_events *child_events = data;

	g_array_unref(child_events->first);
	g_free(child_events);
}

static void add_child_event(const struct span_detail *detail, struct instance *to,
			    struct child_event what, const char *text, size_t len)
{
	struct child_events *child_events;

	if (!to || to->is_finished)
		return;
	if (!span_detail_inside(detail, to)) {
		child_events = g_new0(struct child_events, 1);
		child_events->first = array_of(struct child_event);
		g_array_set_clear_func(child_events->first, child_event_clear);
		to->slots[detail->slot].data = child_events;
		to->slots[detail->slot].destroy = child_events_free;
	}

	child_events = span_detail_inside(detail, to);
	if (child_events->first->len == MAX_CHILD_EVENTS) {
		child_events->left_out++;
		return;
	}
	what.text = g_bytes_new(text, len);
	g_array_append_val(child_events->first, what);
}

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	const struct marker *marker = &record->marker;
	const struct child_event child_event = { record->time, marker->kind, marker->value, 0,
						 NULL };
	const struct span_detail *detail = context;

	if (marker->kind == PERFMARK_KIND_MARK || marker->kind == PERFMARK_KIND_GAUGE)
		add_child_event(detail, span_context_within(where, detail->name), child_event,
				marker->text, marker->text_len);
}

static int child_event_compare(const void *left, const void *right)
{
	return COMPARE(((const struct child_event *)left)->time,
		       ((const struct child_event *)right)->time);
}

static int slowest_compare(const void *left, const void *right)
{
	return COMPARE(instance_duration(*(struct instance *const *)right),
		       instance_duration(*(struct instance *const *)left));
}

static void trim_slowest(const struct span_detail *detail, struct detail_group *group)
{
	g_ptr_array_sort(group->slowest, slowest_compare);
	if (group->slowest->len > detail->slowest_kept) {
		group->least_slow =
			instance_duration(g_ptr_array_index(group->slowest, detail->slowest_kept));
		g_ptr_array_set_size(group->slowest, (int)detail->slowest_kept);
	}
}

static void keep_if_slow(const struct span_detail *detail, struct detail_group *group,
			 struct instance *instance)
{
	if (instance_duration(instance) < group->least_slow)
		return;

	if (span_detail_inside(detail, instance))
		g_array_sort(span_detail_inside(detail, instance)->first, child_event_compare);
	g_ptr_array_add(group->slowest, instance_ref(instance));
	if (group->slowest->len == 2 * detail->slowest_kept)
		trim_slowest(detail, group);
}

static int on_instance(void *context, struct instance *instance)
{
	const struct child_event child_event = { instance->start, PERFMARK_KIND_SPAN,
						 instance->value, instance_duration(instance),
						 NULL };
	struct span_detail *detail = context;
	struct detail_group *group;

	if (!instance->status)
		add_child_event(detail, instance_within(instance->parent, detail->name),
				child_event, instance->name->text, instance->name->len);
	if (instance->name != detail->name)
		return 0;

	group = intern_set_get(&detail->groups, KEY(instance->group));
	if (!group->slowest)
		group->slowest = g_ptr_array_new_with_free_func((GDestroyNotify)instance_unref);
	aggregate_add(&group->aggregate, instance);
	value_index_add(&detail->values, instance);
	if (!instance->status)
		keep_if_slow(detail, group, instance);
	return trace_check_rows(detail->trace, detail->groups.all->len);
}

static void group_free(void *data)
{
	struct detail_group *group = data;

	aggregate_release(&group->aggregate);
	g_ptr_array_unref(group->slowest);
	g_free(group);
}

static int group_compare(const void *left, const void *right)
{
	const struct detail_group *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->aggregate.total_ns, a->aggregate.total_ns);
}

int span_detail_build(struct span_detail *detail, struct trace *trace, const char *name,
		      unsigned int slowest_kept)
{
	const struct observer observer = { detail, NEED_STACKS | NEED_WAITS | NEED_LABELS,
					   on_instance, on_marker, .slot = &detail->slot };
	int err;

	detail->trace = trace;
	detail->name = intern_string(trace->names, name);
	detail->slowest_kept = slowest_kept;
	detail->values = (struct value_index){};
	intern_set_init(&detail->groups, sizeof(struct detail_group), group_free);

	err = trace_require_span(trace, detail->name) ?: trace_replay(trace, &observer, 1);
	pointers_for_each(struct detail_group, group, detail->groups.all)
		trim_slowest(detail, group);
	g_ptr_array_sort(detail->groups.all, group_compare);
	return err;
}

void span_detail_release(struct span_detail *detail)
{
	intern_set_release(&detail->groups);
	value_index_release(&detail->values);
}

GArray *aggregate_histogram(const struct aggregate *aggregate)
{
	const uint64_t low = aggregate_percentile(aggregate, 0),
		       high = aggregate_percentile(aggregate, 100);
	const unsigned int wanted = (unsigned int)MIN(aggregate->count, MAX_BUCKETS);
	const double base = (double)MAX(low, 1), factor = pow((double)high / base, 1.0 / wanted);
	GArray *buckets = array_of(struct bucket);

	for (uint64_t from = low, i = 1; i <= wanted && from <= high; i++) {
		const double edge = base * pow(factor, (double)i);
		const struct bucket bucket = { from,
					       i == wanted || edge >= (double)high ?
						       high + 1 :
						       MAX((uint64_t)edge, from + 1),
					       0 };

		g_array_append_val(buckets, bucket);
		from = bucket.until;
	}

	array_for_each(const uint64_t, duration, aggregate->durations) {
		unsigned int i = buckets->len - 1;

		while (*duration < array_at(struct bucket, buckets, i)->from)
			i--;
		array_at(struct bucket, buckets, i)->count++;
	}
	return buckets;
}
