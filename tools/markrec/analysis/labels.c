// SPDX-License-Identifier: GPL-2.0
#include "analysis/labels.h"
#include "base/array.h"

void labeller_choose_group(struct labeller *labeller, struct instance *instance)
{
	if (!labeller->group_key)
		instance->group = intern_number(labeller->names, instance->value);

	for (; labeller->next_late_group < labeller->late_groups->len;
	     labeller->next_late_group++) {
		const struct late_group *late = array_at(struct late_group, labeller->late_groups,
							 labeller->next_late_group);

		if (late->ordinal > instance->ordinal)
			break;
		if (late->ordinal == instance->ordinal) {
			instance->group = late->group;
			instance->group_source = GROUP_FORESEEN;
		}
	}
}

void labeller_take(const struct labeller *labeller, unsigned int needs, struct span_context where,
		   const struct marker *marker)
{
	struct instance *instance = span_context_innermost(where);
	const size_t key_len = label_key_len(marker), skip = MIN(key_len + 1, marker->text_len);
	const bool is_number = marker->kind == PERFMARK_KIND_LABEL_U64;
	const bool needs_all = needs & (NEED_LABELS | NEED_CONTENTS);
	struct label label;

	if (!instance || (!needs_all && !labeller->group_key))
		return;
	label.key = intern_text(labeller->names, marker->text, key_len);
	if (!needs_all && label.key != labeller->group_key)
		return;

	label.text = is_number ? intern_number(labeller->names, marker->value) :
				 intern_text(labeller->names, marker->text + skip,
					     marker->text_len - skip);
	instance_set_label(instance, label);
	if (label.key == labeller->group_key && instance->group_source != GROUP_FORESEEN) {
		instance->group = label.text;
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
