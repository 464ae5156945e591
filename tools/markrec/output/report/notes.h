/* SPDX-License-Identifier: GPL-2.0 */
/* What several views say of the things that their figures leave out. */
#ifndef MARKREC_OUTPUT_REPORT_NOTES_H
#define MARKREC_OUTPUT_REPORT_NOTES_H

#include "analysis/aggregate.h"
#include "analysis/trace.h"
#include "output/table/document.h"

void aggregate_note(struct document *document, const struct trace *trace,
		    const struct aggregate *aggregate);

/* A table of what --keep-slow kept, if it made the file. It comes before the others. */
void selection_put(struct document *document, const struct trace *trace);

/* What was lost or not recorded. It comes after the last reading. */
void trace_note(struct document *document, const struct trace *trace);

#endif
