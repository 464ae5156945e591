// SPDX-License-Identifier: GPL-2.0
#include "analysis/plot/tails.h"
#include "base/array.h"

struct tail {
	union {
		struct key key;
		const struct name *name;
	};
	uint64_t slow;
	double extra_ns;
	bool is_tracked; /* complete spans have only a duration, and so seldom a cause */
};

static void add_row(struct tail *tail, const struct aggregate *aggregate, struct threshold above)
{
	const uint64_t threshold = above.ns ?: aggregate_percentile(aggregate, above.percent);
	double slow_ns = 0;
	uint64_t slow = 0;

	array_for_each(const uint64_t, duration, aggregate->durations) {
		slow += *duration > threshold;
		slow_ns += *duration > threshold ? (double)*duration : 0;
	}
	if (slow == aggregate->count)
		return;
	tail->slow += slow;
	tail->extra_ns += slow_ns - (double)slow * ((double)aggregate->duration_sum - slow_ns) /
					    (double)(aggregate->count - slow);
	tail->is_tracked |= aggregate->kinds & ~(1U << SPAN_COMPLETE);
}

static int tail_compare(const void *left, const void *right)
{
	const struct tail *a = *(void *const *)left, *b = *(void *const *)right;

	if ((a->slow >= MIN_SLOW) != (b->slow >= MIN_SLOW))
		return COMPARE(b->slow, a->slow);
	return COMPARE(b->is_tracked, a->is_tracked) ?: COMPARE(b->extra_ns, a->extra_ns);
}

GPtrArray *tails_choose(const struct span_tree *tree, struct threshold above)
{
	GPtrArray *names = g_ptr_array_new();
	struct intern_set tails;

	intern_set_init(&tails, sizeof(struct tail), g_free);
	pointers_for_each(const struct row, row, tree->in_order) {
		struct threshold own = above;

		if (row->aggregate.count && threshold_settle(tree->trace, row->name->text, &own))
			add_row(intern_set_get(&tails, KEY(row->name)), &row->aggregate, own);
	}
	g_ptr_array_sort(tails.all, tail_compare);
	pointers_for_each(const struct tail, tail, tails.all)
		if (tail->slow && names->len < MAX_TAILS)
			g_ptr_array_add(names, (void *)tail->name);
	intern_set_release(&tails);
	return names;
}
