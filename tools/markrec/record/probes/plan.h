/* SPDX-License-Identifier: GPL-2.0 */
/* Turns --span and --mark into probes. */
#ifndef MARKREC_RECORD_PROBES_PLAN_H
#define MARKREC_RECORD_PROBES_PLAN_H

#include "record/options.h"
#include "record/probes/probe.h"

#define MAX_UPROBES 8192

struct plan {
	struct binaries *binaries; /* NULL until a name is looked for */
	GPtrArray *spans; /* struct probe_span */
	GPtrArray *uprobes; /* struct probe */
	GPtrArray *tracepoints; /* struct probe */
};

/* plan_release() must follow, even after an error. */
int plan_make(struct plan *plan, const struct record_options *options, const struct target *target);
void plan_release(struct plan *plan);

#endif
