// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: normal-requests RATE COUNT MARKERS
 * Emits COUNT markers at RATE per second, and prints the elapsed nanoseconds. A request has 2 MARKERS,
 * or 5 with a label and a span inside.
 */
#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"

#define BATCH 50

int main(int argc, char **argv)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	uint64_t rate, count, markers;

	if (argc != 4)
		return EXIT_FAILURE;
	rate = strtoull(argv[1], NULL, 10);
	count = strtoull(argv[2], NULL, 10);
	markers = strtoull(argv[3], NULL, 10);

	for (uint64_t id = 0; id * markers < count; id++) {
		while (id % BATCH == 0 &&
		       clock_ns(CLOCK_MONOTONIC) - start < id * markers * 1000000000 / rate)
			continue;
		perf_marker_begin("request", id);
		if (markers == 5) {
			perf_marker_label("customer", "acme");
			perf_marker_begin("parse", 0);
			perf_marker_end("parse");
		}
		perf_marker_end("request");
	}
	printf("%llu\n", (unsigned long long)(clock_ns(CLOCK_MONOTONIC) - start));
	return EXIT_SUCCESS;
}
