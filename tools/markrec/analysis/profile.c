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

static void add_sample(struct profile *profile, const struct charge *charge)
{
	const struct stack *leaf = charge->what;

	profile->weight += charge->amount;
	for (const struct stack *stack = leaf; stack; stack = stack->caller) {
		struct hot_function *hot =
			intern_set_get(&profile->functions, KEY(stack->function));

		if (stack == leaf) {
			hot->samples += charge->count;
			hot->self += charge->amount;
		}
		/* Once, however often it recurs. */
		if (hot->last_seen != charge)
			hot->inclusive += charge->amount;
		hot->last_seen = charge;
	}
}

void profile_init(struct profile *profile, const GArray *charges)
{
	profile->weight = 0;
	intern_set_init(&profile->functions, sizeof(struct hot_function), g_free);
	array_for_each(const struct charge, charge, charges)
		if (charge->kind == CHARGE_SAMPLE)
			add_sample(profile, charge);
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
static GPtrArray *rank_paths(const GArray *charges,
			     char *(*describe)(const struct charge *charge, const void *context),
			     const void *context)
{
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *paths = g_ptr_array_new_with_free_func(path_free);

	array_for_each(const struct charge, charge, charges) {
		g_autofree char *text = describe(charge, context);
		struct path *path = text ? g_hash_table_lookup(by_text, text) : NULL;

		if (!text)
			continue;
		if (!path) {
			path = g_new0(struct path, 1);
			path->text = g_steal_pointer(&text);
			g_hash_table_insert(by_text, path->text, path);
			g_ptr_array_add(paths, path);
		}
		path->count += charge->count;
		path->amount += charge->amount;
	}
	g_ptr_array_sort(paths, path_compare);
	return paths;
}

static char *describe_callers(const struct charge *charge, const void *function)
{
	const struct stack *stack = charge->what;
	GString *text;

	if (charge->kind != CHARGE_SAMPLE || stack->function != function || !stack->caller)
		return NULL;
	text = g_string_new(NULL);
	stack_describe(stack->caller, text);
	return g_string_free(text, FALSE);
}

GPtrArray *profile_callers(const GArray *charges, const struct function *function)
{
	return rank_paths(charges, describe_callers, function);
}

char *wait_describe(const struct charge *wait)
{
	GString *text = g_string_new(NULL);

	if (wait->what)
		stack_describe(stack_skip_scheduler(wait->what), text);
	else
		g_string_printf(text, "span '%s'", ((const struct name *)wait->where)->text);
	return g_string_free(text, FALSE);
}

static char *describe_wait(const struct charge *charge, const void *context G_GNUC_UNUSED)
{
	return charge->kind == CHARGE_WAIT ? wait_describe(charge) : NULL;
}

GPtrArray *profile_waits(const GArray *charges)
{
	return rank_paths(charges, describe_wait, NULL);
}
