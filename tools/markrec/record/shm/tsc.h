/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the CPU's counter (the TSC, or Arm's generic timer) into perf's time, by interpolating
 * between readings of both. No fixed rate would do, since NTP steers CLOCK_MONOTONIC.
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

struct tsc_clock {
	GArray *pairs; /* struct clock_pair, rising */
	/* The interval between two pairs that was used last. */
	struct clock_pair from;
	uint64_t length;
	double slope;
};

/* Whether the kernel's own clock runs on the counter. */
bool tsc_clock_is_usable(void);

void tsc_clock_init(struct tsc_clock *clock);
void tsc_clock_release(struct tsc_clock *clock);

/* Reads both clocks. The closer the readings are together, the less NTP matters. */
void tsc_clock_tick(struct tsc_clock *clock);

/* Moves to the interval that holds the count. Returns the count, or the nearest that can be real. */
uint64_t tsc_clock_seek(struct tsc_clock *clock, uint64_t count);

/* Whether the count lies in the interval that was used last. */
static inline bool tsc_clock_covers(const struct tsc_clock *clock, uint64_t count)
{
	return count - clock->from.count < clock->length;
}

static inline uint64_t tsc_clock_within(const struct tsc_clock *clock, uint64_t count)
{
	return clock->from.ns +
	       (uint64_t)(int64_t)((double)(int64_t)(count - clock->from.count) * clock->slope);
}

static inline uint64_t tsc_clock_ns(struct tsc_clock *clock, uint64_t count)
{
	if (G_UNLIKELY(!tsc_clock_covers(clock, count)))
		count = tsc_clock_seek(clock, count);
	return tsc_clock_within(clock, count);
}

#endif
