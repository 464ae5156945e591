/* SPDX-License-Identifier: GPL-2.0 */
/* The words and columns of "report --slow" for who the slow instances waited for. */
#ifndef MARKREC_OUTPUT_REPORT_CULPRIT_TEXT_H
#define MARKREC_OUTPUT_REPORT_CULPRIT_TEXT_H

#include "analysis/slow/causes.h"
#include "output/table/document.h"

/* "a timer", for any kind but WAKER_UNKNOWN and WAKER_THREAD. */
const char *waker_kind_text(enum waker_kind kind);

/* Returns the headline for g_free(). `own` is what it would be if no culprit were known. */
char *culprit_summary(const struct cause *cause, const char *own);

void culprit_add_columns(struct table *table);
void culprit_put(struct table *table, const struct cause *cause, const struct split *split,
		 const struct trace *trace);

/* Says how to record more, if the cause is a wait that the recording cannot trace. */
void culprit_note(struct document *document, const struct cause *cause, const struct trace *trace);

#endif
