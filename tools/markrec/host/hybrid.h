/* SPDX-License-Identifier: GPL-2.0 */
/* Hybrid CPUs, where each kind of core has a PMU of its own. */
#ifndef MARKREC_HOST_HYBRID_H
#define MARKREC_HOST_HYBRID_H

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>

/* Returns the PMUs that say which CPUs they serve, as an array for the calls below. */
GArray *cores_load(void);

static inline bool cores_are_hybrid(const GArray *cores)
{
	return cores->len > 1;
}

/* Aims a generic or raw event at this CPU's PMU. Returns false for an event of another kind's. */
bool cores_adapt(const GArray *cores, int cpu, struct perf_event_attr *attr);

#endif
