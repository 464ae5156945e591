/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The views for --format html. They give the tables of the other formats, and add what is drawn.
 *
 * In: a trace, or a judged diff; and the results of analysis/plot/.
 * Out: a document with sections, which output/table/html.c writes for the script in tools/page.
 * Called by: cmd/report.c, cmd/show.c and cmd/diff.c.
 *
 * tools/page/types.d.ts has the sections and their tables, as types.
 */
#ifndef MARKREC_OUTPUT_PAGE_PAGE_H
#define MARKREC_OUTPUT_PAGE_PAGE_H

#include "analysis/diff.h"
#include "analysis/slow/split.h"
#include "output/table/document.h"

/* With a NULL name it covers every span, and explains those whose slow instances cost most. */
int page_report(struct document *document, struct trace *trace, const char *name,
		struct threshold above, unsigned int top);

/* Adds the plots to what report_diff() has given. */
void page_diff(struct document *document, struct diff *diff);

/* Says what was recorded and where, after the trace's first pass. The side may be NULL. */
void page_recording(struct document *document, const struct trace *trace, const char *side);

#endif
