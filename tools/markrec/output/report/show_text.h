/* SPDX-License-Identifier: GPL-2.0 */
/* The words of "markrec show" for samples, for a wait, and for what it waited for. */
#ifndef MARKREC_OUTPUT_REPORT_SHOW_TEXT_H
#define MARKREC_OUTPUT_REPORT_SHOW_TEXT_H

#include "analysis/profile.h"
#include "analysis/slow/culprit.h"
#include "analysis/waterfall/blockers.h"
#include "analysis/waterfall/waterfall.h"
#include "output/table/document.h"

/* These append to the text. The first gives "parse", or "parse 80%, reply 20%". */
void describe_profile(GString *text, const struct profile *profile);
void describe_wait(GString *text, const struct step *step);
void describe_blocker(GString *text, struct blocker *blocker, const struct instance *instance);

/* As CSV and JSON have them. The last is NULL for WAKER_UNKNOWN. */
const char *wait_kind_name(const struct wait *wait);
const char *blocker_kind_name(const struct blocker *blocker);
const char *waker_name(enum waker_kind kind);

/* Says what the words mean, and how to record what is missing. */
void waits_note(struct document *document, const struct waterfall *waterfall);

/* Gives the blocker's spans by role, as append_spans() and spans_put() take them. */
void blocker_spans(struct blocker *blocker, struct culprit_span spans[SPAN_ROLE_COUNT]);

#endif
