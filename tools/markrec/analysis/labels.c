// SPDX-License-Identifier: GPL-2.0
#include "analysis/replay.h"
#include "base/array.h"

void labels_choose_group(struct replay *replay, struct instance *instance)
{
	const struct trace *trace = replay->trace;

	if (!trace->group_key)
		instance->group = intern_number(trace->names, instance->value);

	for (; replay->next_late_group < trace->late_groups->len; replay->next_late_group++) {
		const struct late_group *late =
			array_at(struct late_group, trace->late_groups, replay->next_late_group);

		if (late->ordinal > instance->ordinal)
			break;
		if (late->ordinal == instance->ordinal) {
			instance->group = late->group;
			instance->group_source = GROUP_FORESEEN;
		}
	}
}

void labels_take(struct replay *replay, struct span_context where, const struct marker *marker)
{
	struct instance *instance = span_context_innermost(where);
	const size_t key_len = label_key_len(marker), skip = MIN(key_len + 1, marker->text_len);
	const bool is_number = marker->kind == PERFMARK_KIND_LABEL_U64;
	const struct trace *trace = replay->trace;
	struct label label;

	if (!instance || (!replay_needs(replay, NEED_LABELS | NEED_CONTENTS) && !trace->group_key))
		return;

	label.key = intern_text(trace->names, marker->text, key_len);
	if (label.key != trace->group_key && !replay_needs(replay, NEED_LABELS | NEED_CONTENTS))
		return;
	label.text =
		is_number ? intern_number(trace->names, marker->value) :
			    intern_text(trace->names, marker->text + skip, marker->text_len - skip);
	instance_set_label(instance, label);

	if (label.key == trace->group_key && instance->group_source != GROUP_FORESEEN) {
		instance->group = label.text;
		instance->group_source = GROUP_LABELLED;
	}
	if (!replay_needs(replay, NEED_CONTENTS))
		return;
	span_context_add_cost(where, (struct cost){ COST_LABEL, label.text, label.key, 1, 0 });
	if (is_number && marker->value)
		span_context_add_cost(
			where, (struct cost){ COST_MAGNITUDE,
					      GINT_TO_POINTER(64 - __builtin_clzll(marker->value)),
					      label.key, 1, 0 });
}
