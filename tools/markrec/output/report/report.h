/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The views of markrec's report, show and diff. A view decides nothing and knows no format.
 *
 * In: a trace, on which the view runs one analysis of analysis/; or a judged diff.
 * Out: tables and notes, in a document of output/table/.
 * Called by: cmd/report.c, cmd/show.c and cmd/diff.c.
 *
 * The words for a new kind of cause go in slow_text.c.
 */
#ifndef MARKREC_OUTPUT_REPORT_REPORT_H
#define MARKREC_OUTPUT_REPORT_REPORT_H

#include "analysis/diff.h"
#include "analysis/slow/split.h"
#include "analysis/span_tree.h"
#include "analysis/waterfall/choice.h"
#include "analysis/waterfall/waterfall.h"
#include "output/table/document.h"

/* `top` bounds the lists of functions and of instances; on a terminal, also of groups and causes. */
int report_tree(struct document *document, struct trace *trace, unsigned int top);
int report_span(struct document *document, struct trace *trace, const char *name, unsigned int top);
int report_slow(struct document *document, struct trace *trace, const char *name,
		struct threshold above, unsigned int top);

/* The tables of the tree and of --slow, from an analysis that is done, without the notes on the recording. */
void report_span_tree(struct document *document, struct span_tree *tree, unsigned int top);
void report_splits(struct document *document, const struct splits *splits, unsigned int top);

/* With a NULL name, lists the instances of every span. */
int report_instances(struct document *document, struct trace *trace, const char *name);

/* Lists one span's instances, each as slow or normal, and with the cause that report_slow() gives. */
int report_slow_instances(struct document *document, struct trace *trace, const char *name,
			  struct threshold above);

/* `top` bounds the steps of each kind. */
int report_show(struct document *document, struct trace *trace, const struct instance_query *query,
		unsigned int top);

/* The same tables and notes, for a waterfall that is finished. */
void report_waterfall(struct document *document, struct waterfall *waterfall);

void report_diff(struct document *document, const struct diff *diff);

#endif
