// SPDX-License-Identifier: GPL-2.0
#include "analysis/plot/tails.h"
#include "analysis/stats.h"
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

/* A span and group may have a row under each of its parents, but has one threshold. */
struct pool {
	union {
		struct key key;
		const struct name *name;
	};
	GArray *durations;
	unsigned int kinds;
};

static void pool_free(void *pool)
{
	g_array_unref(((struct pool *)pool)->durations);
	g_free(pool);
}

static void pool_add(struct pool *pool, const struct aggregate *aggregate)
{
	pool->durations = pool->durations ?: array_of(uint64_t);
	g_array_append_vals(pool->durations, aggregate->durations->data, aggregate->durations->len);
	pool->kinds |= aggregate->kinds;
}

static void tail_add(struct tail *tail, const struct pool *pool, struct threshold above)
{
	const uint64_t threshold = above.ns ?: stats_percentile(pool->durations, above.percent);
	double slow_ns = 0, normal_ns = 0;
	uint64_t slow = 0;

	array_for_each(const uint64_t, duration, pool->durations) {
		slow += *duration > threshold;
		*(*duration > threshold ? &slow_ns : &normal_ns) += (double)*duration;
	}
	if (slow == pool->durations->len)
		return;
	tail->slow += slow;
	tail->extra_ns +=
		slow_ns - (double)slow * normal_ns / (double)(pool->durations->len - slow);
	tail->is_tracked |= pool->kinds & ~(1U << SPAN_COMPLETE);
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
	struct intern_set pools, tails;

	intern_set_init(&tails, sizeof(struct tail), g_free);
	intern_set_init(&pools, sizeof(struct pool), pool_free);
	pointers_for_each(const struct row, row, tree->in_order)
		if (row->aggregate.count)
			pool_add(intern_set_get(&pools, KEY(row->name, row->group)),
				 &row->aggregate);
	pointers_for_each(const struct pool, pool, pools.all) {
		struct threshold own = above;

		if (threshold_settle(tree->trace, pool->name->text, &own))
			tail_add(intern_set_get(&tails, KEY(pool->name)), pool, own);
	}
	intern_set_release(&pools);
	g_ptr_array_sort(tails.all, tail_compare);
	pointers_for_each(const struct tail, tail, tails.all)
		if (tail->slow && names->len < MAX_TAILS)
			g_ptr_array_add(names, (void *)tail->name);
	intern_set_release(&tails);
	return names;
}
