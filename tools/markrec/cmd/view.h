/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the document of report, show or diff to where the options say. */
#ifndef MARKREC_CMD_VIEW_H
#define MARKREC_CMD_VIEW_H

#include "cmd/reader_options.h"

struct view_output {
	const struct reader_options *options;
	struct document document;
	struct sink sink;
	char *path; /* NULL for standard output */
};

/* A page is no use on a terminal, so without -o it then goes to the file STEM.html. */
void view_output_begin(struct view_output *output, const struct reader_options *options,
		       const char *stem);

/* Writes the document unless `err` is an error, so that a failure leaves an earlier file as it was. */
int view_output_end(struct view_output *output, int err);

typedef int view_fn(struct document *document, struct trace *trace, const void *context);

/* Does all that for a view of the one input. A view that streams writes as it goes. */
int view_run(const struct reader_options *options, view_fn *view, const void *context,
	     bool streams);

#endif
