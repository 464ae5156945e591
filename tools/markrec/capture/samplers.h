/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the events to sample, settling for less where perf would, and saying so. */
#ifndef MARKREC_CAPTURE_SAMPLERS_H
#define MARKREC_CAPTURE_SAMPLERS_H

#include "capture/source.h"

/* Off the beat of timers that tick at round rates. */
#define DEFAULT_FREQUENCY 999

struct sampling {
	GArray *events; /* struct event_spec; NULL for the default */
	uint64_t frequency; /* at most one of these two is not 0 */
	uint64_t period;
	bool stacks;
	bool no_switches;
	uint32_t
		stack_copy; /* bytes of the user stack to keep for unwinding; 0 for frame pointers */
};

/* Appends a struct source for each event. */
int samplers_open(GPtrArray *sources, const struct sampling *sampling, const struct target *target);

#endif
