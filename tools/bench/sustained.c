// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: sustained RATE COUNT [printf]
 * Emits COUNT markers at RATE per second, and prints the elapsed nanoseconds.
 */
#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"

#define BATCH 100

int main(int argc, char **argv)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	uint64_t rate, count;

	if (argc < 3)
		return EXIT_FAILURE;
	rate = strtoull(argv[1], NULL, 10);
	count = strtoull(argv[2], NULL, 10);

	for (uint64_t i = 0; i < count; i++) {
		while (i % BATCH == 0 && clock_ns(CLOCK_MONOTONIC) - start < i * 1000000000 / rate)
			continue;
		if (argc > 3)
			perf_marker_printf("took %.2f ms, %5d rows", (double)i * 0.01, (int)i);
		else
			perf_marker(i, TEXT);
	}
	printf("%llu\n", (unsigned long long)(clock_ns(CLOCK_MONOTONIC) - start));
	return EXIT_SUCCESS;
}
