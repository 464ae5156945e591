// SPDX-License-Identifier: GPL-2.0
#include "analysis/instance.h"
#include "array.h"

static uint64_t name_bit(const struct name *name)
{
	return UINT64_C(1) << name->id % 64;
}

struct instance *instance_new(enum instance_kind kind, const struct name *name,
			      struct instance *parent)
{
	struct instance *instance = g_new(struct instance, 1);

	*instance = (struct instance){
		.kind = kind,
		.name = name,
		.recursion = instance_within(parent, name),
		.ancestry = name_bit(name),
		.references = 1,
	};
	if (parent) {
		parent->has_children = true;
		instance->parent = instance_ref(parent);
		instance->group = parent->group;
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

		if (instance->view_free)
			instance->view_free(instance->view);
		g_clear_pointer(&instance->labels, g_array_unref);
		charges_clear(&instance->charges);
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

/* Told and async spans may overlap the children before them, as far as those can reach. */
void instance_add_child(struct instance *instance, const struct instance *child)
{
	const uint64_t length = child->flaw ? child->child_ns : instance_duration(child);
	const uint64_t reach =
		instance->last_child_end - MIN(instance->last_child_end, child->start);

	instance->child_ns += length - MIN(length, MIN(reach, instance->child_ns));
	instance->last_child_end = MAX(instance->last_child_end, child->end);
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

const char *instance_kind_name(enum instance_kind kind)
{
	static const char *const names[] = {
		[INSTANCE_SPAN] = "span",
		[INSTANCE_PHASE] = "phase",
		[INSTANCE_ASYNC] = "async",
		[INSTANCE_TOLD] = "told",
	};

	return names[kind];
}

const char *flaw_name(enum flaw flaw)
{
	static const char *const names[FLAW_COUNT] = {
		[FLAW_NONE] = "ok",	[FLAW_DOUBLED] = "doubled",	[FLAW_UNENDED] = "unended",
		[FLAW_OPEN] = "open",	[FLAW_STRAY] = "stray",		[FLAW_DAMAGED] = "damaged",
		[FLAW_EARLY] = "early", [FLAW_INHERITED] = "inherited",
	};

	return names[flaw];
}
