// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/features.h"
#include "base/array.h"

const struct feature_properties feature_kinds[FEATURE_KIND_COUNT] = {
	[FEATURE_FUNCTION] = { "function", true, true, PRIORITY_MORE_OF_SOME_CODE },
	[FEATURE_KERNEL] = { "kernel", true, true, PRIORITY_MORE_OF_SOME_CODE },
	[FEATURE_FAULTS] = { "faults", true, true, PRIORITY_NEVER },
	[FEATURE_INTERRUPTS] = { "kernel", true, true, PRIORITY_MORE_OF_SOME_CODE },
	[FEATURE_WAIT] = { "wait", true, false, PRIORITY_NEVER },
	[FEATURE_SPAN] = { "span", true, false, PRIORITY_SPAN },
	[FEATURE_LABEL] = { "label", false, false, PRIORITY_LABEL },
	[FEATURE_LABEL_KIND] = { "label", false, false, PRIORITY_LABEL_KIND },
	[FEATURE_MAGNITUDE] = { "label", false, false, PRIORITY_MAGNITUDE },
	[FEATURE_MARK] = { "marker", false, false, PRIORITY_MARK },
};

struct finder {
	GArray *values;
	struct intern_set *features;
	const struct label_kinds *kinds;
	bool has_stacks;
};

static struct feature_value *value_get(const struct finder *finder, enum feature_kind kind,
				       const void *what, const void *where)
{
	struct span_feature *feature =
		intern_set_get(finder->features, KEY(what, where, GINT_TO_POINTER(kind)));
	const struct feature_value fresh = { .feature = feature, .total.instances = 1 };
	GArray *values = finder->values;

	feature->kind = kind;
	feature->function = kind == FEATURE_FUNCTION ? what : NULL;
	if (feature->slot >= values->len ||
	    array_at(struct feature_value, values, feature->slot)->feature != feature) {
		feature->slot = values->len;
		g_array_append_val(values, fresh);
	}
	return array_at(struct feature_value, values, feature->slot);
}

/* A recursive function counts once for each stack. */
static struct feature_value *value_add_cost(struct feature_value *value, const struct cost *cost,
					    double ns)
{
	if (value->last_cost != cost)
		value->total.ns += ns;
	value->last_cost = cost;
	return value;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
	name += strspn(name, "_");
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(name, *prefixes))
			return true;
	return false;
}

/* A softirq under a system call is the thread's own work, so it takes an entry frame to tell. */
static bool is_in_interrupt(const struct finder *finder, const struct stack *leaf)
{
	static const char *const entries[] = { "asm_sysvec_",	"asm_common_interrupt", "irq_exit",
					       "el0_interrupt", "el1_interrupt",	NULL };
	static const char *const leaves[] = {
		"handle_softirqs", "do_softirq", "irqentry_exit", "run_timer", "rcu_core",
		"rcu_do_batch",	   NULL
	};

	if (!leaf->function->in_kernel)
		return false;
	for (const struct stack *stack = leaf; stack; stack = stack->caller)
		if (has_any_prefix(stack->function->name, entries))
			return true;
	return !finder->has_stacks && has_any_prefix(leaf->function->name, leaves);
}

static void take_sample(const struct finder *finder, const struct cost *cost, double ns)
{
	const struct stack *leaf = cost->what;
	bool in_body = true;

	if (is_in_interrupt(finder, leaf)) {
		struct feature_value *value =
			value_add_cost(value_get(finder, FEATURE_INTERRUPTS, NULL, NULL), cost, ns);

		value->total.self_ns += ns;
		value->total.body_ns += ns;
		return;
	}

	for (const struct stack *stack = leaf; stack; stack = stack->caller) {
		struct feature_value *value =
			value_get(finder, FEATURE_FUNCTION, stack->function, NULL);

		if (in_body && value->last_cost != cost)
			value->total.body_ns += ns;
		in_body &= stack->is_inlined;
		value_add_cost(value, cost, ns);
		value->feature->frame = stack;
		if (stack == leaf)
			value->total.self_ns += ns;
		if (stack == leaf && stack->function->in_kernel)
			value_add_cost(value_get(finder, FEATURE_KERNEL, NULL, NULL), cost, ns);
		if (stack->function->handles_faults)
			value_add_cost(value_get(finder, FEATURE_FAULTS, NULL, NULL), cost, ns);
	}
}

static void take_label(const struct finder *finder, const struct name *key, const struct name *text)
{
	struct span_feature *label = value_get(finder, FEATURE_LABEL, text, key)->feature;
	const struct name *kind = label_kind(finder->kinds, text);

	if (kind)
		label->label_kind = value_get(finder, FEATURE_LABEL_KIND, kind, key)->feature;
}

static void take_cost(const struct finder *finder, const struct trace *trace,
		      const struct cost *cost)
{
	static const enum feature_kind kinds[] = {
		[COST_WAIT] = FEATURE_WAIT,
		[COST_CHILD] = FEATURE_SPAN,
		[COST_MAGNITUDE] = FEATURE_MAGNITUDE,
		[COST_MARK] = FEATURE_MARK,
	};

	if (cost->kind == COST_LABEL)
		take_label(finder, cost->where, cost->what);
	else if (cost->kind != COST_SAMPLE)
		value_add_cost(value_get(finder, kinds[cost->kind], cost->what, cost->where), cost,
			       (double)cost->amount);
	else if (trace->prescan.ns_per_unit > 0)
		take_sample(finder, cost, (double)cost->amount * trace->prescan.ns_per_unit);
}

void feature_values_find(GArray *values, struct intern_set *features, const struct trace *trace,
			 const struct label_kinds *kinds, const struct instance *instance)
{
	const struct finder finder = { g_array_set_size(values, 0), features, kinds,
				       trace->events.has_stacks };

	if (instance->costs)
		array_for_each(const struct cost, cost, instance->costs)
			take_cost(&finder, trace, cost);

	/* A request's customer is also that of each span inside it. */
	for (const struct instance *above = instance->parent; above; above = above->parent)
		if (above->labels)
			array_for_each(const struct label, label, above->labels)
				take_label(&finder, label->key, label->text);
}

const struct name *feature_values_example(const GArray *values, const struct span_feature *kind)
{
	array_for_each(const struct feature_value, value, values)
		if (value->feature->label_kind == kind)
			return value->feature->what;
	return NULL;
}

struct feature_total feature_values_total(const GArray *values, const struct span_feature *feature)
{
	array_for_each(const struct feature_value, value, values)
		if (value->feature == feature)
			return value->total;
	return (struct feature_total){};
}

void feature_total_add(struct feature_total *sum, struct feature_total more)
{
	sum->instances += more.instances;
	sum->ns += more.ns;
	sum->self_ns += more.self_ns;
	sum->body_ns += more.body_ns;
}

struct span_feature *features_find_whole(const struct intern_set *features, enum feature_kind kind)
{
	return intern_set_find(features, KEY(NULL, NULL, GINT_TO_POINTER(kind)));
}

struct span_feature *features_find_function(const struct intern_set *features,
					    const struct function *function)
{
	return intern_set_find(features, KEY(function, NULL, GINT_TO_POINTER(FEATURE_FUNCTION)));
}
