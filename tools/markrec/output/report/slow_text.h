/* SPDX-License-Identifier: GPL-2.0 */
/* The sentences of "report --slow": a summary of each cause, and notes on how far to trust it. */
#ifndef MARKREC_OUTPUT_REPORT_SLOW_TEXT_H
#define MARKREC_OUTPUT_REPORT_SLOW_TEXT_H

#include "analysis/slow/evidence.h"
#include "output/table/document.h"

/* The value of the column "kind". */
const char *cause_kind_name(const struct cause *cause);
const char *evidence_kind_name(const struct evidence *evidence);

/* These return strings for g_free(). A cause's name is NULL unless a cause is claimed. The width is as for append_label(). */
char *cause_name(const struct cause *cause);
char *feature_describe(const struct span_feature *feature, size_t width);
char *evidence_name(const struct evidence *evidence, size_t width);
char *cause_summary(const struct cause *cause, const struct explanation *explanation,
		    const struct trace *trace);

void cause_note(struct document *document, const struct cause *cause,
		const struct explanation *explanation, const struct trace *trace);
void split_note(struct document *document, const struct split *split, const struct trace *trace);

/* For a kind of label, returns the text of the slowest member that has it; or else NULL. */
const struct name *cause_example(const struct cause *cause, const struct span_feature *kind);

#endif
