// SPDX-License-Identifier: GPL-2.0
#include "analysis/instance.h"
#include "base/array.h"

/* An instance may have millions of children, so only the latest keep their own intervals. */
#define MAX_INTERVALS 8
#define INTERVALS_JOINED 4

static uint64_t name_bit(const struct name *name)
{
	return UINT64_C(1) << name->id % 64;
}

struct instance *instance_new(const struct span *span, struct instance *parent)
{
	struct instance *instance =
		g_malloc(sizeof(*instance) + MAX_INTERVALS * sizeof(struct child_interval));

	*instance = (struct instance){
		.kind = span->kind,
		.status = span->status,
		.name = span->name,
		.value = span->value,
		.ordinal = span->ordinal,
		.start = span->start,
		.has_family = span->has_family,
		.recursion = instance_within(parent, span->name),
		.ancestry = name_bit(span->name),
		.references = 1,
	};
	if (parent) {
		parent->shares_group = true;
		instance->parent = instance_ref(parent);
		instance->group = parent->group;
		instance->label_chain = parent->label_chain;
		instance->ancestry |= parent->ancestry;
		instance->depth = parent->depth + 1;
	}
	return instance;
}

struct instance *instance_ref(struct instance *instance)
{
	instance->references++;
	return instance;
}

void instance_unref(struct instance *instance)
{
	while (instance && !--instance->references) {
		struct instance *parent = instance->parent;

		for (int i = 0; i < MAX_SLOTS; i++)
			if (instance->slots[i].destroy)
				instance->slots[i].destroy(instance->slots[i].data);
		g_clear_pointer(&instance->labels, g_array_unref);
		g_clear_pointer(&instance->stints, g_array_unref);
		costs_clear(&instance->costs);
		g_free(instance);
		instance = parent;
	}
}

struct instance *instance_within(struct instance *instance, const struct name *name)
{
	for (; instance && instance->ancestry & name_bit(name); instance = instance->parent)
		if (instance->name == name)
			return instance;
	return NULL;
}

static void join_earliest_intervals(struct instance *instance)
{
	struct child_interval *intervals = instance->intervals;

	for (int i = 1; i < INTERVALS_JOINED; i++)
		intervals[0].ns += intervals[i].ns;
	intervals[0].end = intervals[INTERVALS_JOINED - 1].end;
	memmove(intervals + 1, intervals + INTERVALS_JOINED,
		(MAX_INTERVALS - INTERVALS_JOINED) * sizeof(*intervals));
	instance->interval_count -= INTERVALS_JOINED - 1;
}

/* Merges the interval with those that it overlaps. Returns the time that is newly covered. */
static uint64_t merge_interval(struct instance *instance, struct child_interval fresh)
{
	struct child_interval *const end = instance->intervals + instance->interval_count;
	struct child_interval *first = instance->intervals, *next;
	struct child_interval whole = { fresh.start, fresh.end, 0 };

	while (first < end && first->end <= fresh.start)
		first++;
	for (next = first; next < end && next->start < fresh.end; next++) {
		const uint64_t shared = MIN(next->end, fresh.end) - MAX(next->start, fresh.start);

		fresh.ns -= MIN(fresh.ns, MIN(shared, next->ns));
		whole.start = MIN(whole.start, next->start);
		whole.end = MAX(whole.end, next->end);
		whole.ns += next->ns;
	}
	whole.ns += fresh.ns;

	memmove(first + 1, next, (size_t)(end - next) * sizeof(*next));
	*first = whole;
	instance->interval_count = instance->interval_count + 1 - (unsigned int)(next - first);
	return fresh.ns;
}

/* Complete and async spans may overlap earlier children, or lie between them. */
static void add_interval(struct instance *instance, struct child_interval interval)
{
	if (!interval.ns)
		return;
	if (instance->interval_count == MAX_INTERVALS)
		join_earliest_intervals(instance);

	if (instance->interval_count &&
	    instance->intervals[instance->interval_count - 1].end > interval.start) {
		instance->child_ns += merge_interval(instance, interval);
	} else {
		instance->intervals[instance->interval_count++] = interval;
		instance->child_ns += interval.ns;
	}
}

void instance_add_child(struct instance *instance, const struct instance *child)
{
	add_interval(instance, (struct child_interval){ child->start, child->end,
							child->status ? child->child_ns :
									instance_duration(child) });
}

void instance_add_stint_above(struct instance *instance, uint64_t start, uint64_t end)
{
	add_interval(instance, (struct child_interval){ start, end, end - start });
}

void instance_add_stint(struct instance *instance, struct stint stint)
{
	struct stint *last;

	if (!instance->stints)
		instance->stints = array_of(struct stint);
	last = instance->stints->len ?
		       array_at(struct stint, instance->stints, instance->stints->len - 1) :
		       NULL;
	if (last && last->tid == stint.tid && last->end == stint.start)
		last->end = stint.end;
	else if (instance->stints->len < MAX_STINTS)
		g_array_append_val(instance->stints, stint);
}

static struct label *label_find(const struct instance *instance, const struct name *key)
{
	if (instance->labels)
		array_for_each(struct label, label, instance->labels)
			if (label->key == key)
				return label;
	return NULL;
}

void instance_set_label(struct instance *instance, struct label label)
{
	struct label *earlier = label_find(instance, label.key);

	if (!instance->labels)
		instance->labels = array_of(struct label);
	if (earlier)
		*earlier = label;
	else
		g_array_append_val(instance->labels, label);
}

const struct name *instance_label(const struct instance *instance, const struct name *key)
{
	const struct label *label = label_find(instance, key);

	return label ? label->text : NULL;
}

char *instance_describe_labels(const struct instance *instance)
{
	GString *text;

	if (!instance->labels)
		return NULL;

	text = g_string_new(NULL);
	array_for_each(const struct label, label, instance->labels)
		g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", label->key->text,
				       label->text->text);
	return g_string_free(text, FALSE);
}
