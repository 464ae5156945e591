/* SPDX-License-Identifier: GPL-2.0 */
/* The reports. Each asks its question of a study, and puts the answer into a document. */
#ifndef MARKREC_OUTPUT_REPORT_REPORT_H
#define MARKREC_OUTPUT_REPORT_REPORT_H

#include "analysis/diff.h"
#include "analysis/slow/split.h"
#include "output/table/document.h"

/* `top` bounds the lists of functions and of instances. */
int view_tree(struct document *document, struct trace *trace, unsigned int top);
int view_span(struct document *document, struct trace *trace, const char *name, unsigned int top);
int view_slow(struct document *document, struct trace *trace, const char *name,
	      struct threshold above);

/* Of every span, if the name is NULL. */
int view_instances(struct document *document, struct trace *trace, const char *name);

/* Returns the worst verdict on a GArray of struct limit, or an error. */
int view_diff(struct document *document, const struct diff *diff, const GArray *limits);

#endif
