/* SPDX-License-Identifier: GPL-2.0 */
/* The notes that several views share, on what their statistics leave out. */
#ifndef MARKREC_OUTPUT_REPORT_NOTES_H
#define MARKREC_OUTPUT_REPORT_NOTES_H

#include "analysis/aggregate.h"
#include "analysis/trace.h"
#include "output/table/document.h"

/* Goes on from "A span ...", for any status but SPAN_OK. */
const char *span_status_meaning(enum span_status status);

void aggregate_note(struct document *document, const struct trace *trace,
		    const struct aggregate *aggregate);

/* For a tail-sampled recording, adds a table of what each rule kept. Call it first. */
void keep_rules_put(struct document *document, const struct trace *trace);

/* Notes what was lost or not recorded. Call it after the last pass. */
void trace_note(struct document *document, const struct trace *trace);

#endif
