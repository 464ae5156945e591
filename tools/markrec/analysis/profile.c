// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "base/array.h"

static int hot_compare(const void *left, const void *right)
{
	const struct hot_function *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->inclusive != b->inclusive)
		return COMPARE(b->inclusive, a->inclusive);
	return COMPARE(a->function->id, b->function->id);
}

static void add_sample(struct profile *profile, const struct cost *cost)
{
	const struct stack *leaf = cost->what;

	profile->weight += cost->amount;
	for (const struct stack *stack = leaf; stack; stack = stack->caller) {
		struct hot_function *hot =
			intern_set_get(&profile->functions, KEY(stack->function));

		if (stack == leaf) {
			hot->samples += cost->count;
			hot->self += cost->amount;
		}
		/* A recursive function counts once for each stack. */
		if (hot->last_seen != cost)
			hot->inclusive += cost->amount;
		hot->last_seen = cost;
	}
}

void profile_init(struct profile *profile, const GArray *costs)
{
	profile->weight = 0;
	intern_set_init(&profile->functions, sizeof(struct hot_function), g_free);
	array_for_each(const struct cost, cost, costs)
		if (cost->kind == COST_SAMPLE)
			add_sample(profile, cost);
	g_ptr_array_sort(profile->functions.all, hot_compare);
}

void profile_release(struct profile *profile)
{
	intern_set_release(&profile->functions);
}

static int site_compare(const void *left, const void *right)
{
	const struct site *a = *(void *const *)left, *b = *(void *const *)right;
	const struct call_path *x = a->path, *y = b->path;

	if (a->amount != b->amount)
		return COMPARE(b->amount, a->amount);
	if (a->span && b->span)
		return strcmp(a->span->text, b->span->text);
	while (x && y && x->label == y->label) {
		x = x->caller;
		y = y->caller;
	}
	return x && y ? strcmp(x->label->text, y->label->text) : COMPARE(!y, !x);
}

/* Ranks the callers of the function, or with NULL the waits. */
static GPtrArray *rank_sites(const GArray *costs, const struct function *function,
			     struct stacks *stacks)
{
	struct intern_set sites;
	GPtrArray *ranked;

	intern_set_init(&sites, sizeof(struct site), g_free);
	array_for_each(const struct cost, cost, costs) {
		const struct stack *stack = cost->kind == COST_SAMPLE ? cost->what : NULL;
		struct site *site;

		if (!function && cost->kind == COST_WAIT)
			site = intern_set_get(&sites, KEY(cost->what, cost->where));
		else if (stack && stack->function == function && stack->caller)
			site = intern_set_get(&sites, KEY(stacks_abridge(stacks, stack->caller)));
		else
			continue;
		site->count += cost->count;
		site->amount += cost->amount;
	}
	ranked = g_steal_pointer(&sites.all);
	intern_set_release(&sites);
	g_ptr_array_sort(ranked, site_compare);
	return ranked;
}

GPtrArray *profile_callers(const GArray *costs, const struct function *function,
			   struct stacks *stacks)
{
	return rank_sites(costs, function, stacks);
}

GPtrArray *profile_waits(const GArray *costs)
{
	return rank_sites(costs, NULL, NULL);
}
