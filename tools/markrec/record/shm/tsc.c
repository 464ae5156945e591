// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/sysfs.h"
#include "proto/ring.h"
#include "record/shm/tsc.h"

/* Seconds of history at the least, which is longer than any marker waits in a ring. */
#define MAX_PAIRS 16384

#define ATTEMPTS 4

bool tsc_clock_is_usable(void)
{
	g_autofree char *clocksource =
		sysfs_read("devices/system/clocksource/clocksource0/current_clocksource");

	return clocksource && RING_COUNTER_SOURCE[0] && !strcmp(clocksource, RING_COUNTER_SOURCE);
}

/* Returns the least disturbed of a few attempts. */
static struct clock_pair pair_read(void)
{
	uint64_t narrowest = UINT64_MAX;
	struct clock_pair pair = {};

	for (int i = 0; i < ATTEMPTS; i++) {
		const uint64_t before = clock_perf_now(), count = ring_counter();
		const uint64_t width = clock_perf_now() - before;

		if (width < narrowest) {
			narrowest = width;
			pair = (struct clock_pair){ count, before + width / 2 };
		}
	}
	return pair;
}

static const struct clock_pair *pair_at(const struct tsc_clock *clock, unsigned int index)
{
	return array_at(struct clock_pair, clock->pairs, index);
}

static const struct clock_pair *newest(const struct tsc_clock *clock)
{
	return pair_at(clock, clock->pairs->len - 1);
}

void tsc_clock_init(struct tsc_clock *clock)
{
	const struct clock_pair first = pair_read();

	*clock = (struct tsc_clock){ .pairs = array_of(struct clock_pair) };
	g_array_append_val(clock->pairs, first);
}

void tsc_clock_release(struct tsc_clock *clock)
{
	g_array_unref(clock->pairs);
}

void tsc_clock_tick(struct tsc_clock *clock)
{
	const struct clock_pair now = pair_read();

	/* A suspend can reset the counter, and what came before then means nothing. */
	if (now.count < newest(clock)->count) {
		g_array_set_size(clock->pairs, 0);
		clock->length = 0;
	} else if (now.count == newest(clock)->count || now.ns < newest(clock)->ns) {
		return;
	}

	/* The first pair stays, so that even a very late marker lies between two pairs. */
	if (clock->pairs->len == MAX_PAIRS)
		g_array_remove_range(clock->pairs, 1, MAX_PAIRS / 2);
	g_array_append_val(clock->pairs, now);
}

uint64_t tsc_clock_seek(struct tsc_clock *clock, uint64_t count)
{
	unsigned int low = 0, high;

	if (count >= newest(clock)->count)
		tsc_clock_tick(clock);
	count = CLAMP(count, pair_at(clock, 0)->count, newest(clock)->count);

	for (high = clock->pairs->len - 1; high - low > 1;) {
		const unsigned int middle = low + (high - low) / 2;

		if (pair_at(clock, middle)->count <= count)
			low = middle;
		else
			high = middle;
	}

	clock->from = *pair_at(clock, low);
	clock->length = pair_at(clock, high)->count - clock->from.count;
	clock->slope =
		(double)(pair_at(clock, high)->ns - clock->from.ns) / (double)MAX(clock->length, 1);
	return count;
}
