/* SPDX-License-Identifier: GPL-2.0 */
/* Hybrid CPUs, where each kind of core has a PMU of its own. */
#ifndef MARKREC_HOST_HYBRID_H
#define MARKREC_HOST_HYBRID_H

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>

/* Returns the core PMUs, which are those that list their CPUs, as an array for the calls below. */
GArray *hybrid_load_pmus(void);

static inline bool hybrid_is_present(const GArray *core_pmus)
{
	return core_pmus->len > 1;
}

/* Aims a generic event at this CPU's PMU. Returns false for an event of another core PMU. */
bool hybrid_adapt_attr(const GArray *core_pmus, int cpu, struct perf_event_attr *attr);

/* Aims rNNN at this CPU's PMU. On Intel, PERF_TYPE_RAW is the type of the large cores' alone. */
void hybrid_adapt_raw(const GArray *core_pmus, int cpu, struct perf_event_attr *attr);

#endif
