/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the CPU's counter into perf's time, by interpolating between readings of both. No fixed
 * rate would do, since NTP steers CLOCK_MONOTONIC.
 */
#ifndef MARKREC_RECORD_SHM_TSC_H
#define MARKREC_RECORD_SHM_TSC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct clock_pair {
	uint64_t count;
	uint64_t ns;
};

struct counter_clock {
	GArray *pairs; /* struct clock_pair, rising */
	/* The stretch between two pairs that was used last. */
	struct clock_pair from;
	uint64_t length;
	double slope;
};

/* Whether the kernel's own clock runs on the counter. */
bool counter_clock_is_usable(void);

void counter_clock_init(struct counter_clock *clock);
void counter_clock_release(struct counter_clock *clock);

/* Adds a reading of now. The closer they are together, the less NTP matters. */
void counter_clock_tick(struct counter_clock *clock);

/* Moves to the stretch that holds the count. Returns the count, or the nearest that can be real. */
uint64_t counter_clock_seek(struct counter_clock *clock, uint64_t count);

static inline uint64_t counter_clock_ns(struct counter_clock *clock, uint64_t count)
{
	if (G_UNLIKELY(count - clock->from.count >= clock->length))
		count = counter_clock_seek(clock, count);
	return clock->from.ns +
	       (uint64_t)(int64_t)((double)(int64_t)(count - clock->from.count) * clock->slope);
}

#endif
