/* SPDX-License-Identifier: GPL-2.0 */
/* The columns that --slow adds to the rows of --instances. */
#ifndef MARKREC_OUTPUT_REPORT_INSTANCE_CAUSES_H
#define MARKREC_OUTPUT_REPORT_INSTANCE_CAUSES_H

#include "analysis/slow/split.h"
#include "output/table/document.h"

struct instance_causes;

/* The list ends at a column without a key. */
extern const struct column instance_cause_columns[];

/* Runs the analysis of --slow, and adds its notes. Free the result even after an error. */
int instance_causes_find(struct instance_causes **result, struct document *document,
			 struct trace *trace, const char *name, struct threshold above);
void instance_causes_free(struct instance_causes *causes);

/*
 * Call it once for each instance of one more pass. `columns` are the table's copies of
 * instance_cause_columns, whose keys may differ.
 */
void instance_causes_put(struct instance_causes *causes, struct table *table,
			 const struct column *columns, const struct instance *instance);

#endif
