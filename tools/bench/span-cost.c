// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: span-cost CALLS
 * Calls serve() that many times, in short rounds. Prints the nanoseconds for each call in the best
 * round, during which no tracer ran, and over all the rounds.
 */
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"

#define ROUND 100

static __attribute__((noipa)) unsigned long serve(unsigned long number)
{
	return 3 * number + 1;
}

int main(int argc, char **argv)
{
	const unsigned long rounds = argc == 2 ? strtoul(argv[1], NULL, 10) / ROUND : 0;
	uint64_t best = UINT64_MAX, total = 0;

	if (!rounds)
		return EXIT_FAILURE;
	for (unsigned long round = 0; round < rounds; round++) {
		const uint64_t start = clock_ns(CLOCK_MONOTONIC);
		uint64_t ns;

		for (unsigned long i = 0; i < ROUND; i++)
			serve(i);
		ns = clock_ns(CLOCK_MONOTONIC) - start;
		best = ns < best ? ns : best;
		total += ns;
	}
	printf("%.1f %.1f\n", (double)best / ROUND, (double)total / (double)(rounds * ROUND));
	return EXIT_SUCCESS;
}
