/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a recording in the format of another tool.
 *
 * In: a trace, and a span's name to export only what lies inside those spans, or NULL for all.
 * Out: the bytes of the format, to a sink; 0 or a negative errno.
 * Called by: cmd/export.c.
 *
 * A new export is one file here that defines its function, and one line in EXPORTS, from which
 * --format and --help are made. analysis/timeline.h gives the tracks for a timeline. The man page and
 * the bash completion list the formats too.
 */
#ifndef MARKREC_OUTPUT_EXPORT_EXPORT_H
#define MARKREC_OUTPUT_EXPORT_EXPORT_H

#include "analysis/trace.h"
#include "output/sink.h"

/* The name for --format, the function, and the line for --help. */
#define EXPORTS(X)                                                                              \
	X(firefox, export_firefox, "a timeline for the Firefox Profiler"),                      \
		X(chrome, export_chrome, "a timeline for Perfetto, in the Trace Event format"), \
		X(folded, export_folded, "stacks under their spans, for flame graphs")

typedef int export_fn(struct sink *sink, struct trace *trace, const struct name *span);

#define EXPORT_FUNCTION(name, function, purpose) function
export_fn EXPORTS(EXPORT_FUNCTION);

#endif
