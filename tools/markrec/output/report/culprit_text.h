/* SPDX-License-Identifier: GPL-2.0 */
/* The words and columns of "report --slow" for who the slow instances waited for. */
#ifndef MARKREC_OUTPUT_REPORT_CULPRIT_TEXT_H
#define MARKREC_OUTPUT_REPORT_CULPRIT_TEXT_H

#include "analysis/slow/causes.h"
#include "output/table/document.h"

/* "a timer", for any kind but WAKER_UNKNOWN and WAKER_THREAD. */
const char *waker_kind_text(enum waker_kind kind);

/* The value of the column "culprit_kind". */
const char *culprit_kind_name(const struct culprit *culprit);

/* Whether all that is known of the thread is that it ended the wait. */
bool culprit_only_woke(const struct culprit *culprit);

/* Returns the headline for g_free(). `own` is what it would be if no culprit were known. */
char *culprit_summary(const struct cause *cause, const char *own);

void culprit_add_columns(struct table *table);
void culprit_put(struct table *table, const struct cause *cause, const struct split *split,
		 const struct trace *trace);

/* Says how to record more, if the cause is a wait that the recording cannot trace. */
void culprit_note(struct document *document, const struct cause *cause, const struct trace *trace);

/* As CSV and JSON have it; or NULL if it is not known. */
const char *slice_state_name(enum slice_state state);

/* These take a thread's spans by role. The first appends them in brackets, if there are any. */
void append_spans(GString *text, const struct culprit_span spans[SPAN_ROLE_COUNT]);

/* Fills a column for each role's name, and one for its labels. */
void spans_put(struct table *table, const struct culprit_span spans[SPAN_ROLE_COUNT],
	       const char *const keys[SPAN_ROLE_COUNT][2]);

#endif
