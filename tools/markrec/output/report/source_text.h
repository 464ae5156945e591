/* SPDX-License-Identifier: GPL-2.0 */
/* The file and line where a function is defined. A function may be NULL, or have neither. */
#ifndef MARKREC_OUTPUT_REPORT_SOURCE_TEXT_H
#define MARKREC_OUTPUT_REPORT_SOURCE_TEXT_H

#include "analysis/stacks.h"
#include "output/table/table.h"

/* The fields for CSV and JSON. */
void source_add_columns(struct table *table);
void source_put(struct table *table, const struct function *function);

/* For people: sets a cell to "TEXT (FILE:LINE)", if those are known. */
void source_put_after(struct table *table, const char *key, const char *text,
		      const struct function *function);

#endif
