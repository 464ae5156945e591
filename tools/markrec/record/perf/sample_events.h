/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the events to sample, settling for less where perf would, and saying so. */
#ifndef MARKREC_RECORD_PERF_SAMPLE_EVENTS_H
#define MARKREC_RECORD_PERF_SAMPLE_EVENTS_H

#include "record/perf/evsel.h"

/* Off the beat of timers that tick at round rates. */
#define DEFAULT_FREQUENCY 999

struct sampling {
	GArray *events; /* struct event_spec; NULL for the default */
	uint64_t frequency; /* at most one of these two is not 0 */
	uint64_t period;
	bool stacks;
	bool no_switches;
	bool by_thread; /* each thread gets its own samplers, when it asks for them */
	uint32_t
		stack_copy; /* bytes of the user stack to keep for unwinding; 0 for frame pointers */
};

/* Appends a struct evsel for each event, which it has tried and has not left open. */
int sample_events_choose(GPtrArray *evsels, const struct sampling *sampling,
			 const struct target *target);

#endif
