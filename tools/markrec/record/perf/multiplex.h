/* SPDX-License-Identifier: GPL-2.0 */
/* For how much of the time the hardware events were on the PMU, which the kernel multiplexes. */
#ifndef MARKREC_RECORD_PERF_MULTIPLEX_H
#define MARKREC_RECORD_PERF_MULTIPLEX_H

#include "record/perf/evlist.h"

/* Sets missed_ppm in the header's events, for the recording so far. Call it before they stop. */
void multiplex_measure(const struct evlist *evlist);

#endif
