// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/compound.h"
#include "base/array.h"

/* A part holds this share of the extra time. */
#define MIN_SHARE 0.08

/* Causes are compared in pairs, so only those with the most time take part. */
#define MAX_COMPARED 32

/* What a group's extra time consists of. */
struct breakdown {
	struct cause *cause;
	const struct split *split;
	struct intern_set tests;
	GPtrArray *parts; /* struct feature_test, whose times do not overlap, the most first */
};

/* The share of the group's extra time, or 0 unless most of the members have the feature. */
static double share_of(const struct breakdown *breakdown, const struct span_feature *feature)
{
	const struct feature_test *test = intern_set_find(&breakdown->tests, KEY(feature));
	const struct cause *cause = breakdown->cause;
	double share;

	if (!test || 2 * test->slow.instances <= cause->members->len)
		return 0;
	share = feature_test_extra_ns(test, breakdown->split, cause->members->len) /
		MAX(split_own_extra_ns(breakdown->split, &cause->totals), 1);
	return share >= MIN_SHARE ? share : 0;
}

static bool is_new_code(const struct breakdown *breakdown, const struct feature_test *test)
{
	const struct span_feature *feature = test->feature;

	return (feature->kind == FEATURE_FUNCTION || feature->kind == FEATURE_KERNEL) &&
	       !test->is_covered &&
	       ((test->is_new && !feature->opens_span) ||
		(lacks_baseline(breakdown->split, feature) && feature_test_is_leaf(test))) &&
	       share_of(breakdown, feature) > 0;
}

/* A caller's time includes its callees', so the parts are either one function or only leaves. */
static void add_code(struct breakdown *breakdown)
{
	g_autoptr(GPtrArray) leaves = g_ptr_array_new();
	struct feature_test *best = NULL;
	double in_leaves = 0;

	pointers_for_each(struct feature_test, test, breakdown->tests.all) {
		if (!is_new_code(breakdown, test))
			continue;
		if (!best || feature_test_compare(test, best) >= 0)
			best = test;
		if (test->slow.body_ns >= 0.9 * test->slow.ns) {
			g_ptr_array_add(leaves, test);
			in_leaves += test->slow.ns;
		}
	}
	if (best && best->slow.ns >= 0.9 * in_leaves)
		g_ptr_array_add(breakdown->parts, best);
	else
		g_ptr_array_extend(breakdown->parts, leaves, NULL, NULL);
}

static int part_compare(const void *left, const void *right, void *breakdown)
{
	const struct feature_test *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(share_of(breakdown, b->feature), share_of(breakdown, a->feature));
}

static void breakdown_init(struct breakdown *breakdown, struct cause *cause,
			   const struct split *split)
{
	*breakdown = (struct breakdown){ cause, split, .parts = g_ptr_array_new() };
	feature_tests_init(&breakdown->tests, split, cause->members);
	pointers_for_each(struct feature_test, test, breakdown->tests.all)
		if (test->feature->kind == FEATURE_WAIT && share_of(breakdown, test->feature) > 0)
			g_ptr_array_add(breakdown->parts, test);
	add_code(breakdown);
	g_ptr_array_sort_with_data(breakdown->parts, part_compare, breakdown);
}

static void breakdown_release(struct breakdown *breakdown)
{
	intern_set_release(&breakdown->tests);
	g_ptr_array_unref(breakdown->parts);
}

bool compound_explain(struct cause *cause, const struct split *split)
{
	struct cause compound = *cause;
	struct breakdown breakdown;
	double share = 0;

	compound.part_count = 0;
	breakdown_init(&breakdown, cause, split);
	pointers_for_each(const struct feature_test, test, breakdown.parts) {
		if (compound.part_count < MAX_PARTS &&
		    (test->is_significant || !feature_is_sampled(test->feature))) {
			compound.parts[compound.part_count++] = test->feature;
			share += share_of(&breakdown, test->feature);
		}
	}
	breakdown_release(&breakdown);
	if (compound.part_count < 2 || share < 0.5 || cause->members->len < MIN_SLOW)
		return false;

	compound.kind = CAUSE_FEATURE;
	compound.feature = compound.parts[0];
	*cause = compound;
	return true;
}

static bool parts_recur_in(const struct breakdown *breakdown, const struct breakdown *other)
{
	double share = 0;

	pointers_for_each(const struct feature_test, test, breakdown->parts)
		if (share_of(other, test->feature) > 0)
			share += share_of(breakdown, test->feature);
	return share >= 0.5;
}

static int member_compare(const void *left, const void *right)
{
	const struct slow_instance *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(a->index, b->index);
}

/* Leaves the other cause without members. */
static void cause_absorb(struct cause *cause, struct cause *other)
{
	g_ptr_array_extend(cause->members, other->members, NULL, NULL);
	g_ptr_array_set_size(other->members, 0);
	totals_add(&cause->totals, &other->totals);
}

static void drop_absorbed(GPtrArray *causes)
{
	for (unsigned int i = causes->len; i-- > 0;) {
		const struct cause *cause = g_ptr_array_index(causes, i);

		if (cause->members->len)
			g_ptr_array_sort(cause->members, member_compare);
		else
			g_ptr_array_remove_index_fast(causes, i);
	}
}

static bool may_have_parts(const struct cause *cause)
{
	if ((cause->state != STATE_ON_CPU && cause->state != STATE_BLOCKED) || cause->is_estimate ||
	    cause->is_extreme || cause->kind == CAUSE_SAMPLING || cause->kind == CAUSE_FAULTS)
		return false;
	return !cause->feature || cause->feature->kind == FEATURE_WAIT ||
	       feature_is_sampled(cause->feature);
}

static double extra_in(const struct cause *cause, const struct split *split,
		       enum thread_state state)
{
	return mean_state_ns(&cause->totals, state) - mean_state_ns(&split->normal, state);
}

/* Merges the first breakdown's cause with those of the others that have the same parts. */
static void merge_alike(const struct breakdown *first, const struct breakdown *end)
{
	g_autoptr(GPtrArray) members = g_ptr_array_copy(first->cause->members, NULL, NULL);
	g_autoptr(GPtrArray) alike = g_ptr_array_new();
	struct cause merged;

	for (const struct breakdown *other = first + 1; other < end; other++) {
		if (other->cause->members->len && parts_recur_in(first, other) &&
		    parts_recur_in(other, first)) {
			g_ptr_array_add(alike, other->cause);
			g_ptr_array_extend(members, other->cause->members, NULL, NULL);
		}
	}
	merged = cause_of(members, STATE_ON_CPU);
	if (!alike->len || !compound_explain(&merged, first->split))
		return;

	if (extra_in(&merged, first->split, STATE_BLOCKED) >
	    extra_in(&merged, first->split, STATE_ON_CPU))
		merged.state = STATE_BLOCKED;
	pointers_for_each(struct cause, other, alike)
		cause_absorb(first->cause, other);
	merged.members = first->cause->members;
	*first->cause = merged;
}

void compound_merge_parts(GPtrArray *causes, const struct split *split)
{
	g_autoptr(GPtrArray) compared = g_ptr_array_new();
	struct breakdown breakdowns[MAX_COMPARED];
	unsigned int count = 0;

	pointers_for_each(struct cause, cause, causes)
		if (compared->len < MAX_COMPARED && may_have_parts(cause))
			g_ptr_array_add(compared, cause);
	if (compared->len < 2 || split->normal.instances < MIN_NORMAL)
		return;

	pointers_for_each(struct cause, cause, compared)
		breakdown_init(&breakdowns[count++], cause, split);
	for (unsigned int i = 0; i < count; i++) {
		if (breakdowns[i].cause->members->len)
			merge_alike(&breakdowns[i], breakdowns + count);
		breakdown_release(&breakdowns[i]);
	}
	drop_absorbed(causes);
}

/* The first cause for one key, kind of feature and thread state. */
struct first_value {
	struct key key;
	struct cause *cause;
};

static unsigned int count_values(const struct split *split, const struct span_feature *like)
{
	unsigned int count = 0;

	pointers_for_each(const struct span_feature, feature, split->features.all)
		count += feature->kind == like->kind && feature->where == like->where;
	return count;
}

void compound_merge_values(GPtrArray *causes, const struct split *split)
{
	struct intern_set firsts;

	intern_set_init(&firsts, sizeof(struct first_value), g_free);
	pointers_for_each(struct cause, cause, causes) {
		const struct span_feature *feature = cause->feature;
		struct first_value *first;

		if (!feature ||
		    (feature->kind != FEATURE_LABEL && feature->kind != FEATURE_MAGNITUDE))
			continue;
		first = intern_set_get(&firsts, KEY(feature->where, GINT_TO_POINTER(feature->kind),
						    GINT_TO_POINTER(cause->state)));
		if (first->cause) {
			first->cause->value_count = MAX(first->cause->value_count, 1) + 1;
			cause_absorb(first->cause, cause);
		} else {
			first->cause = cause;
		}
	}
	pointers_for_each(const struct first_value, first, firsts.all)
		if (first->cause->value_count)
			first->cause->values_seen = count_values(split, first->cause->feature);
	intern_set_release(&firsts);
	drop_absorbed(causes);
}
