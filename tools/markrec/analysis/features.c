// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/features.h"
#include "analysis/profile.h"
#include "base/array.h"

struct finder {
	GArray *traits;
	struct intern_set *features;
};

static struct trait *trait_get(const struct finder *finder, enum feature_kind kind,
			       const void *what, const void *where)
{
	struct span_feature *feature =
		intern_set_get(finder->features, KEY(what, where, GINT_TO_POINTER(kind)));
	const struct trait fresh = { .feature = feature, .presence.instances = 1 };
	GArray *traits = finder->traits;

	feature->kind = kind;
	feature->function = kind == FEATURE_FUNCTION ? what : NULL;
	if (feature->slot >= traits->len ||
	    array_at(struct trait, traits, feature->slot)->feature != feature) {
		feature->slot = traits->len;
		g_array_append_val(traits, fresh);
	}
	return array_at(struct trait, traits, feature->slot);
}

/* Once, however often a function recurs in the charge's stack. */
static struct trait *trait_charge(struct trait *trait, const struct charge *charge, double ns)
{
	if (trait->last_charge != charge)
		trait->presence.ns += ns;
	trait->last_charge = charge;
	return trait;
}

static void take_sample(const struct finder *finder, const struct charge *charge, double ns)
{
	const struct stack *leaf = charge->what;

	for (const struct stack *stack = leaf; stack; stack = stack->caller) {
		struct trait *trait = trait_charge(
			trait_get(finder, FEATURE_FUNCTION, stack->function, NULL), charge, ns);

		if (stack == leaf)
			trait->presence.self_ns += ns;
		if (stack == leaf && stack->function->in_kernel)
			trait_charge(trait_get(finder, FEATURE_KERNEL, NULL, NULL), charge, ns);
		if (stack->function->handles_faults)
			trait_charge(trait_get(finder, FEATURE_FAULTS, NULL, NULL), charge, ns);
	}
}

static void take_charge(const struct finder *finder, const struct study *study,
			const struct charge *charge)
{
	static const enum feature_kind kinds[] = {
		[CHARGE_WAIT] = FEATURE_WAIT,	[CHARGE_CHILD] = FEATURE_SPAN,
		[CHARGE_LABEL] = FEATURE_LABEL, [CHARGE_MAGNITUDE] = FEATURE_MAGNITUDE,
		[CHARGE_MARK] = FEATURE_MARK,
	};
	g_autofree char *wait = charge->kind == CHARGE_WAIT ? wait_describe(charge) : NULL;

	if (charge->kind != CHARGE_SAMPLE)
		trait_charge(trait_get(finder, kinds[charge->kind],
				       wait ? intern_string(study->names, wait) : charge->what,
				       wait ? NULL : charge->where),
			     charge, (double)charge->amount);
	else if (study->survey.ns_per_unit > 0)
		take_sample(finder, charge, (double)charge->amount * study->survey.ns_per_unit);
}

void traits_find(GArray *traits, struct intern_set *features, const struct study *study,
		 const struct instance *instance)
{
	const struct finder finder = { g_array_set_size(traits, 0), features };

	if (instance->charges)
		array_for_each(const struct charge, charge, instance->charges)
			take_charge(&finder, study, charge);

	/* A request's customer is also that of each span inside it. */
	for (const struct instance *above = instance->parent; above; above = above->parent)
		if (above->labels)
			array_for_each(const struct label, label, above->labels)
				trait_get(&finder, FEATURE_LABEL, label->text, label->key);
}

struct presence traits_presence(const GArray *traits, const struct span_feature *feature)
{
	array_for_each(const struct trait, trait, traits)
		if (trait->feature == feature)
			return trait->presence;
	return (struct presence){};
}

void presence_add(struct presence *sum, struct presence more)
{
	sum->instances += more.instances;
	sum->ns += more.ns;
	sum->self_ns += more.self_ns;
}

struct span_feature *features_find_whole(const struct intern_set *features, enum feature_kind kind)
{
	return intern_set_find(features, KEY(NULL, NULL, GINT_TO_POINTER(kind)));
}

char *feature_describe(const struct span_feature *feature)
{
	const struct name *what = feature->key.field[0], *key = feature->key.field[1];
	uint64_t lowest;

	switch (feature->kind) {
	case FEATURE_FUNCTION:
		return function_describe(feature->function);
	case FEATURE_KERNEL:
		return g_strdup("all of the kernel");
	case FEATURE_FAULTS:
		return g_strdup("page faults");
	case FEATURE_LABEL:
		return g_strdup_printf("%s=%s", key->text, what->text);
	case FEATURE_MAGNITUDE:
		lowest = UINT64_C(1) << (GPOINTER_TO_INT(what) - 1);
		return g_strdup_printf("%s=%" PRIu64 "..%" PRIu64, key->text, lowest,
				       lowest + (lowest - 1));
	default:
		return g_strdup(what->text);
	}
}
