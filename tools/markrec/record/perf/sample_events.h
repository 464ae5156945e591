/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the events to sample. It falls back where perf would, with a diagnostic. */
#ifndef MARKREC_RECORD_PERF_SAMPLE_EVENTS_H
#define MARKREC_RECORD_PERF_SAMPLE_EVENTS_H

#include "record/options.h"

/* Appends a struct evsel for each event. Each has been tried, and none is left open. */
int sample_events_choose(GPtrArray *evsels, const struct sampling *sampling,
			 const struct target *target);

#endif
