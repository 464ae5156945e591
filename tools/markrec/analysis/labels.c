// SPDX-License-Identifier: GPL-2.0
#include "analysis/tracker.h"
#include "base/array.h"

void labels_choose_group(struct tracker *tracker, struct instance *instance)
{
	const struct study *study = tracker->study;

	if (!study->group_key)
		instance->group = intern_number(study->names, instance->value);

	for (; tracker->next_late_group < study->late_groups->len; tracker->next_late_group++) {
		const struct late_group *late =
			array_at(struct late_group, study->late_groups, tracker->next_late_group);

		if (late->ordinal > instance->ordinal)
			break;
		if (late->ordinal == instance->ordinal) {
			instance->group = late->group;
			instance->group_source = GROUP_FORESEEN;
		}
	}
}

void labels_take(struct tracker *tracker, struct place place, const struct marker *marker)
{
	struct instance *instance = place_innermost(place);
	const size_t key_len = label_key_len(marker), skip = MIN(key_len + 1, marker->text_len);
	const bool is_number = marker->kind == PERFMARK_KIND_LABEL_U64;
	const struct study *study = tracker->study;
	struct label label;

	if (!instance ||
	    (!tracker_needs(tracker, NEED_LABELS | NEED_CONTENTS) && !study->group_key))
		return;

	label.key = intern_text(study->names, marker->text, key_len);
	if (label.key != study->group_key && !tracker_needs(tracker, NEED_LABELS | NEED_CONTENTS))
		return;
	label.text =
		is_number ? intern_number(study->names, marker->value) :
			    intern_text(study->names, marker->text + skip, marker->text_len - skip);
	instance_set_label(instance, label);

	if (label.key == study->group_key && instance->group_source != GROUP_FORESEEN) {
		instance->group = label.text;
		instance->group_source = GROUP_LABELLED;
	}
	if (!tracker_needs(tracker, NEED_CONTENTS))
		return;
	place_charge(place, (struct charge){ CHARGE_LABEL, label.text, label.key, 1, 0 });
	if (is_number && marker->value)
		place_charge(place,
			     (struct charge){ CHARGE_MAGNITUDE,
					      GINT_TO_POINTER(64 - __builtin_clzll(marker->value)),
					      label.key, 1, 0 });
}
