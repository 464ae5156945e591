// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "base/array.h"
#include "base/intern.h"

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
		/* Once, however often it recurs. */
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

static void path_free(void *path)
{
	g_free(((struct path *)path)->text);
	g_free(path);
}

static int path_compare(const void *left, const void *right)
{
	const struct path *a = *(void *const *)left, *b = *(void *const *)right;

	return a->amount != b->amount ? COMPARE(b->amount, a->amount) : strcmp(a->text, b->text);
}

/* A charge for which describe() gives NULL is left out. */
static GPtrArray *rank_paths(const GArray *costs,
			     char *(*describe)(const struct cost *cost, const void *context),
			     const void *context)
{
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *paths = g_ptr_array_new_with_free_func(path_free);

	array_for_each(const struct cost, cost, costs) {
		g_autofree char *text = describe(cost, context);
		struct path *path = text ? g_hash_table_lookup(by_text, text) : NULL;

		if (!text)
			continue;
		if (!path) {
			path = g_new0(struct path, 1);
			path->text = g_steal_pointer(&text);
			g_hash_table_insert(by_text, path->text, path);
			g_ptr_array_add(paths, path);
		}
		path->count += cost->count;
		path->amount += cost->amount;
	}
	g_ptr_array_sort(paths, path_compare);
	return paths;
}

static char *describe_callers(const struct cost *cost, const void *function)
{
	const struct stack *stack = cost->what;
	GString *text;

	if (cost->kind != COST_SAMPLE || stack->function != function || !stack->caller)
		return NULL;
	text = g_string_new(NULL);
	stack_describe(stack->caller, text);
	return g_string_free(text, FALSE);
}

GPtrArray *profile_callers(const GArray *costs, const struct function *function)
{
	return rank_paths(costs, describe_callers, function);
}

char *wait_describe(const struct cost *wait)
{
	GString *text = g_string_new(NULL);

	if (wait->what)
		stack_describe(stack_skip_scheduler(wait->what), text);
	else
		g_string_printf(text, "span '%s'", ((const struct name *)wait->where)->text);
	return g_string_free(text, FALSE);
}

static char *describe_wait(const struct cost *cost, const void *context G_GNUC_UNUSED)
{
	return cost->kind == COST_WAIT ? wait_describe(cost) : NULL;
}

GPtrArray *profile_waits(const GArray *costs)
{
	return rank_paths(costs, describe_wait, NULL);
}
