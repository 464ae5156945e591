/* SPDX-License-Identifier: GPL-2.0 */
/* The table of a waterfall's steps, with their bars. */
#ifndef MARKREC_OUTPUT_REPORT_SHOW_STEPS_H
#define MARKREC_OUTPUT_REPORT_SHOW_STEPS_H

#include "analysis/waterfall/waterfall.h"
#include "output/table/document.h"

void show_steps_put(struct document *document, const struct waterfall *waterfall);

/* As CSV and JSON have it. */
const char *step_kind_name(enum step_kind kind);

#endif
