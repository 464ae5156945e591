/* SPDX-License-Identifier: GPL-2.0 */
/* The "markrec show" command that leads from a report to one instance. */
#ifndef MARKREC_OUTPUT_REPORT_SHOW_COMMAND_H
#define MARKREC_OUTPUT_REPORT_SHOW_COMMAND_H

#include "analysis/trace.h"
#include "analysis/value_index.h"

/* Returns it quoted for a shell, for g_free(); or NULL under --redact. The index is of the span with that name. */
char *show_command(const struct trace *trace, const struct name *name,
		   const struct value_index *index, uint64_t value, uint64_t start);

#endif
