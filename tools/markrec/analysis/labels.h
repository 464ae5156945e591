/* SPDX-License-Identifier: GPL-2.0 */
/* Gives instances their labels, and their groups under --group-by. */
#ifndef MARKREC_ANALYSIS_LABELS_H
#define MARKREC_ANALYSIS_LABELS_H

#include "analysis/group_keys.h"
#include "analysis/history.h"
#include "analysis/observer.h"

/* A span's label may come after the spans and gauges inside it, which share its group. */
struct late_group {
	uint64_t ordinal;
	const struct name *group; /* as its own labels give it */
};

struct labeller {
	struct intern_table *names;
	const struct name *group_key; /* NULL unless instances are grouped by one label */
	struct group_keys *group_keys; /* NULL unless they are grouped by several keys */
	const GArray *late_groups; /* from an earlier pass, by ordinal */
	unsigned int next_late_group;
	struct history *history; /* or NULL */
};

/* For an instance that has just begun. */
void labeller_choose_group(struct labeller *labeller, struct instance *instance);

/* The group that a finished instance's own labels give it, without what it inherits. */
const struct name *labeller_own_group(const struct labeller *labeller,
				      const struct instance *instance);

/* Takes a label marker. The needs are the pass's. */
void labeller_take(const struct labeller *labeller, unsigned int needs, struct span_context where,
		   const struct marker *marker);

/* The length of the key in a label marker's text. */
static inline size_t label_key_len(const struct marker *marker)
{
	return marker->kind == PERFMARK_KIND_LABEL ? MIN(marker->value, marker->text_len) :
						     marker->text_len;
}

/* The text of a label's value. */
const struct name *label_text(struct intern_table *names, const struct marker *marker);

#endif
