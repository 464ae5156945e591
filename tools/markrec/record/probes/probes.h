/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source of markers for programs that have none: --span and --mark.
 *
 * In: the options' struct probe_spec, and the hits of uprobes and tracepoints in perf's rings.
 * Out: ordinary markers. The hits themselves never reach the file.
 * Called by: record/session.c; and cmd/ for spec.h.
 *
 * plan.c finds the probes, uprobe_group.c defines them, and pairing.c makes spans of their hits.
 */
#ifndef MARKREC_RECORD_PROBES_PROBES_H
#define MARKREC_RECORD_PROBES_PROBES_H

#include "record/options.h"

/* Resolves every name, and appends a struct marker_source even after an error. */
int probes_new(GPtrArray *sources, const struct record_options *options,
	       const struct target *target);

#endif
