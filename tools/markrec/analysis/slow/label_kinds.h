/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts labels' texts into kinds: those with one template, such as one kind of SQL statement. */
#ifndef MARKREC_ANALYSIS_SLOW_LABEL_KINDS_H
#define MARKREC_ANALYSIS_SLOW_LABEL_KINDS_H

#include "base/intern_set.h"
#include "perfdata/marker.h"

struct label_kinds {
	struct intern_table *names;
	struct intern_set templates;
	GPtrArray *by_text; /* by the id of a text: its template, or NULL */
	bool has_cut_texts;
};

void label_kinds_init(struct label_kinds *kinds, struct intern_table *names);
void label_kinds_release(struct label_kinds *kinds);

/* Takes every marker of one pass. Then label_kinds_settle() finds the kinds of the cut texts. */
void label_kinds_learn(struct label_kinds *kinds, const struct marker *marker);
void label_kinds_settle(struct label_kinds *kinds);

/* Returns the template that names the text's kind; or NULL for a bare literal, or an only text. */
const struct name *label_kind(const struct label_kinds *kinds, const struct name *text);

#endif
