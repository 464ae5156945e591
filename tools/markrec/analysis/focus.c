// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/focus.h"
#include "analysis/tree.h"
#include "base/array.h"

#define MAX_BUCKETS 16

static void happening_clear(void *happening)
{
	g_bytes_unref(((struct happening *)happening)->text);
}

static void happenings_free(void *data)
{
	struct happenings *happenings = data;

	g_array_unref(happenings->first);
	g_free(happenings);
}

static void add_happening(struct instance *to, struct happening what, const char *text, size_t len)
{
	struct happenings *happenings;

	if (!to || to->is_finished)
		return;
	if (!to->view) {
		happenings = g_new0(struct happenings, 1);
		happenings->first = array_of(struct happening);
		g_array_set_clear_func(happenings->first, happening_clear);
		to->view = happenings;
		to->view_free = happenings_free;
	}

	happenings = to->view;
	if (happenings->first->len == MAX_HAPPENINGS) {
		happenings->left_out++;
		return;
	}
	what.text = g_bytes_new(text, len);
	g_array_append_val(happenings->first, what);
}

static void on_marker(void *context, const struct record *record, struct place place)
{
	const struct marker *marker = &record->marker;
	const struct happening happening = { record->time, marker->kind, marker->value, 0, NULL };
	const struct focus *focus = context;

	if (marker->kind == PERFMARK_KIND_MARK || marker->kind == PERFMARK_KIND_GAUGE)
		add_happening(place_within(place, focus->name), happening, marker->text,
			      marker->text_len);
}

static int happening_compare(const void *left, const void *right)
{
	return COMPARE(((const struct happening *)left)->time,
		       ((const struct happening *)right)->time);
}

static int slowest_compare(const void *left, const void *right)
{
	return COMPARE(instance_duration(*(struct instance *const *)right),
		       instance_duration(*(struct instance *const *)left));
}

static void trim_slowest(const struct focus *focus, struct focus_group *group)
{
	g_ptr_array_sort(group->slowest, slowest_compare);
	if (group->slowest->len > focus->slowest_kept) {
		group->least_slow =
			instance_duration(g_ptr_array_index(group->slowest, focus->slowest_kept));
		g_ptr_array_set_size(group->slowest, (int)focus->slowest_kept);
	}
}

static void keep_if_slow(const struct focus *focus, struct focus_group *group,
			 struct instance *instance)
{
	if (instance_duration(instance) < group->least_slow)
		return;

	if (instance->view)
		g_array_sort(((struct happenings *)instance->view)->first, happening_compare);
	g_ptr_array_add(group->slowest, instance_ref(instance));
	if (group->slowest->len == 2 * focus->slowest_kept)
		trim_slowest(focus, group);
}

static int on_instance(void *context, struct instance *instance)
{
	const struct happening happening = { instance->start, PERFMARK_KIND_SPAN, instance->value,
					     instance_duration(instance), NULL };
	struct focus *focus = context;
	struct focus_group *group;

	if (!instance->flaw)
		add_happening(instance_within(instance->parent, focus->name), happening,
			      instance->name->text, instance->name->len);
	if (instance->name != focus->name)
		return 0;

	group = intern_set_get(&focus->groups, KEY(instance->group));
	if (!group->slowest)
		group->slowest = g_ptr_array_new_with_free_func((GDestroyNotify)instance_unref);
	figures_add(&group->figures, instance);
	if (!instance->flaw)
		keep_if_slow(focus, group, instance);
	return rows_check_count(focus->groups.all->len, focus->study);
}

static void group_free(void *data)
{
	struct focus_group *group = data;

	figures_release(&group->figures);
	g_ptr_array_unref(group->slowest);
	g_free(group);
}

static int group_compare(const void *left, const void *right)
{
	const struct focus_group *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->figures.total_ns, a->figures.total_ns);
}

int focus_build(struct focus *focus, struct study *study, const char *name,
		unsigned int slowest_kept)
{
	const struct observer observer = { focus, NEED_STACKS | NEED_WAITS | NEED_LABELS,
					   on_instance, on_marker, NULL };
	int err;

	focus->study = study;
	focus->name = intern_string(study->names, name);
	focus->slowest_kept = slowest_kept;
	intern_set_init(&focus->groups, sizeof(struct focus_group), group_free);

	err = study_require_span(study, focus->name) ?: study_read(study, &observer);
	pointers_for_each(struct focus_group, group, focus->groups.all)
		trim_slowest(focus, group);
	g_ptr_array_sort(focus->groups.all, group_compare);
	return err;
}

void focus_release(struct focus *focus)
{
	intern_set_release(&focus->groups);
}

GArray *focus_histogram(const struct figures *figures)
{
	const uint64_t low = figures_percentile(figures, 0),
		       high = figures_percentile(figures, 100);
	const unsigned int wanted = (unsigned int)MIN(figures->count, MAX_BUCKETS);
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

	array_for_each(const uint64_t, duration, figures->durations) {
		unsigned int i = buckets->len - 1;

		while (*duration < array_at(struct bucket, buckets, i)->from)
			i--;
		array_at(struct bucket, buckets, i)->count++;
	}
	return buckets;
}
