// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/sysfs.h"
#include "perfdata/marker.h"
#include "record/gauges/steal.h"

#define INTERVAL_NS (10 * NSEC_PER_MSEC)
/* The kernel sums every interrupt over every CPU for a reading, so a large machine gets fewer. */
#define INTERVAL_PER_CPU_NS (NSEC_PER_MSEC / 2)
/* Rises that are this close together are one bout of steal time. */
#define BOUT_NS (150 * NSEC_PER_MSEC)

/* In "cpu0 USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL ...". */
#define STEAL_COLUMN 8

struct stolen {
	uint64_t ticks;
	uint64_t read_at; /* or 0 */
	uint64_t rose_at; /* or 0 */
};

struct steal {
	char *path;
	rise_fn report;
	void *context;
	GArray *cpus; /* struct stolen */
	uint64_t tick_ns;
	uint64_t next_read;
	uint64_t bout_end;
};

/* A microsecond can carry the counter over a tick, so one tick alone shows nothing. */
static void take_reading(struct steal *steal, uint32_t cpu, uint64_t ticks, uint64_t now)
{
	struct stolen *stolen;

	if (cpu >= steal->cpus->len)
		g_array_set_size(steal->cpus, cpu + 1);
	stolen = array_at(struct stolen, steal->cpus, cpu);
	if (stolen->read_at && ticks > stolen->ticks) {
		const struct rise rise = { MARKER_GAUGE_STEAL,
					   (ticks - stolen->ticks) * steal->tick_ns,
					   stolen->read_at, .cpu = cpu };

		if (rise.ns > steal->tick_ns ||
		    (stolen->rose_at && now < stolen->rose_at + BOUT_NS)) {
			steal->report(steal->context, &rise);
			steal->bout_end = now + BOUT_NS;
		}
		stolen->rose_at = now;
	}
	stolen->ticks = ticks;
	stolen->read_at = now;
}

/* Returns whether any CPU has had steal time. */
static bool read_all(struct steal *steal, uint64_t now)
{
	FILE *file = fopen(steal->path, "re");
	bool has_any = false;
	char line[256];

	while (file && fgets(line, sizeof(line), file) && g_str_has_prefix(line, "cpu")) {
		char *at = line + strlen("cpu");
		const uint64_t cpu =
			g_ascii_isdigit(*at) ? g_ascii_strtoull(at, &at, 10) : UINT64_MAX;
		uint64_t ticks = 0;

		for (int column = 1; column <= STEAL_COLUMN; column++)
			ticks = g_ascii_strtoull(at, &at, 10);
		has_any |= ticks != 0;
		if (cpu <= MAX_CPU)
			take_reading(steal, (uint32_t)cpu, ticks, now);
	}
	if (file)
		fclose(file);
	steal->next_read = now + MAX(INTERVAL_NS, steal->cpus->len * INTERVAL_PER_CPU_NS);
	return has_any;
}

struct steal *steal_new(const char *path, rise_fn report, void *context)
{
	struct steal *steal = g_new(struct steal, 1);

	*steal = (struct steal){ g_strdup(path), report, context,
				 g_array_new(FALSE, TRUE, sizeof(struct stolen)),
				 .tick_ns = NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK) };
	if (!read_all(steal, clock_perf_now()))
		g_clear_pointer(&steal, steal_free);
	return steal;
}

void steal_free(struct steal *steal)
{
	g_array_unref(steal->cpus);
	g_free(steal->path);
	g_free(steal);
}

uint64_t steal_deadline(const struct steal *steal)
{
	return steal->next_read < steal->bout_end ? steal->next_read : 0;
}

void steal_update(struct steal *steal, uint64_t now, bool is_last)
{
	if (is_last || now >= steal->next_read)
		read_all(steal, now);
}
