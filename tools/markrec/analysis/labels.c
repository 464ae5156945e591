// SPDX-License-Identifier: GPL-2.0
#include "analysis/labels.h"
#include "base/array.h"

void labeller_choose_group(struct labeller *labeller, struct instance *instance)
{
	struct group_keys *keys = labeller->group_keys;

	if (keys)
		instance->group = group_with_value(keys, instance->group, instance->value);
	else if (!labeller->group_key)
		instance->group = intern_number(labeller->names, instance->value);

	for (; labeller->next_late_group < labeller->late_groups->len;
	     labeller->next_late_group++) {
		const struct late_group *late = array_at(struct late_group, labeller->late_groups,
							 labeller->next_late_group);

		if (late->ordinal > instance->ordinal)
			break;
		if (late->ordinal == instance->ordinal) {
			instance->group =
				keys ? group_with_group(keys, instance->group, late->group) :
				       late->group;
			instance->group_source = GROUP_FORESEEN;
		}
	}
}

const struct name *labeller_own_group(const struct labeller *labeller,
				      const struct instance *instance)
{
	const struct name *group = NULL;

	if (!labeller->group_keys)
		return instance_label(instance, labeller->group_key);
	if (instance->labels)
		array_for_each(const struct label, label, instance->labels)
			group = group_with_label(labeller->group_keys, group, *label);
	return group;
}

static bool groups_by(const struct labeller *labeller, const struct name *key)
{
	return labeller->group_keys ? group_keys_has_label(labeller->group_keys, key) :
				      key == labeller->group_key;
}

const struct name *label_text(struct intern_table *names, const struct marker *marker)
{
	const size_t skip = MIN(label_key_len(marker) + 1, marker->text_len);

	if (marker->kind == PERFMARK_KIND_LABEL_U64)
		return intern_number(names, marker->value);
	return intern_text(names, marker->text + skip, marker->text_len - skip);
}

void labeller_take(const struct labeller *labeller, unsigned int needs, struct span_context where,
		   const struct marker *marker)
{
	struct instance *instance = span_context_innermost(where);
	const bool is_number = marker->kind == PERFMARK_KIND_LABEL_U64;
	const bool needs_all = needs & (NEED_LABELS | NEED_CONTENTS);
	struct label label;

	if (!instance || (!needs_all && !labeller->group_key && !labeller->group_keys))
		return;
	label.key = intern_text(labeller->names, marker->text, label_key_len(marker));
	if (!needs_all && !groups_by(labeller, label.key))
		return;

	label.text = label_text(labeller->names, marker);
	instance_set_label(instance, label);
	if (labeller->history)
		history_add_label(labeller->history, instance, label);
	if (groups_by(labeller, label.key) && instance->group_source != GROUP_FORESEEN) {
		instance->group = labeller->group_keys ? group_with_label(labeller->group_keys,
									  instance->group, label) :
							 label.text;
		instance->group_source = GROUP_LABELLED;
	}
	if (!(needs & NEED_CONTENTS))
		return;

	span_context_add_cost(where, (struct cost){ COST_LABEL, label.text, label.key, 1, 0 });
	if (is_number && marker->value)
		span_context_add_cost(
			where, (struct cost){ COST_MAGNITUDE,
					      GINT_TO_POINTER(64 - __builtin_clzll(marker->value)),
					      label.key, 1, 0 });
}
