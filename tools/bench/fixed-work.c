// SPDX-License-Identifier: GPL-2.0
/* Does a fixed amount of arithmetic, and prints the nanoseconds that it took. */
#include <stdio.h>

#include "timing.h"

int main(void)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	uint64_t state = 1;

	for (long i = 0; i < 300000000; i++) {
		state = state * 6364136223846793005 + 1;
		__asm__ __volatile__("" : "+r"(state));
	}
	printf("%llu\n", (unsigned long long)(clock_ns(CLOCK_MONOTONIC) - start));
	return 0;
}
