// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define WALL_TRIES 3

static int64_t namespace_offset;

/* The file's first line is "monotonic SECONDS NANOSECONDS". */
static void namespace_offset_load(void)
{
	g_autofree char *text = NULL;
	char *rest;

	if (!g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) ||
	    !g_str_has_prefix(text, "monotonic"))
		return;

	namespace_offset = strtoll(text + strlen("monotonic"), &rest, 10) * (int64_t)NSEC_PER_SEC;
	namespace_offset += strtoll(rest, NULL, 10);
}

uint64_t clock_perf_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, namespace_offset_load);
	return clock_read(CLOCK_MONOTONIC) - (uint64_t)namespace_offset;
}

/* The thread may be preempted between two readings, so the quickest try counts. */
uint64_t clock_wall_offset(void)
{
	uint64_t offset = 0, quickest = UINT64_MAX;

	for (int i = 0; i < WALL_TRIES; i++) {
		const uint64_t before = clock_perf_now(), wall = clock_read(CLOCK_REALTIME);
		const uint64_t took = clock_perf_now() - before;

		if (took < quickest) {
			quickest = took;
			offset = wall - (before + took / 2);
		}
	}
	return offset;
}
