/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a recording in the format of another tool.
 *
 * In: a selection, which is a trace and the part of it to export.
 * Out: the bytes of the format, to a sink; 0 or a negative errno.
 * Called by: cmd/export.c.
 *
 * A new export is one file here that defines its function, and one line in EXPORTS, from which
 * --format and --help are made. analysis/timeline.h gives the tracks for a timeline. The man page and
 * the bash completion list the formats too.
 */
#ifndef MARKREC_OUTPUT_EXPORT_EXPORT_H
#define MARKREC_OUTPUT_EXPORT_EXPORT_H

#include "analysis/selection.h"
#include "output/sink.h"

enum export_trait {
	EXPORT_TIMELINE = 1 << 0, /* its viewers load all of it into a browser */
	EXPORT_BINARY = 1 << 1,
	EXPORT_SPEEDS = 1 << 2, /* it labels the slow instances, and --above leaves none out */
};

/* The name for --format, the function, its traits, and the line for --help. */
#define EXPORTS(X)                                                                          \
	X(firefox, export_firefox, EXPORT_TIMELINE, "a timeline for the Firefox Profiler"), \
		X(chrome, export_chrome, EXPORT_TIMELINE,                                   \
		  "a timeline for Perfetto, in the Trace Event format"),                    \
		X(folded, export_folded, 0, "stacks under their spans, for flame graphs"),  \
		X(pprof, export_pprof, EXPORT_BINARY | EXPORT_SPEEDS,                       \
		  "time on and off the CPU, with spans as labels")

typedef int export_fn(struct sink *sink, const struct selection *selection);

#define EXPORT_FUNCTION(name, function, ...) function
export_fn EXPORTS(EXPORT_FUNCTION);

#endif
