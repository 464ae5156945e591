// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: lives COUNT
 * Executes itself that often, and prints the mean nanoseconds of one life. Each emits one marker.
 */
#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

int main(int argc, char **argv)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	const long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1)
		return perf_marker(0, TEXT) ? EXIT_FAILURE : EXIT_SUCCESS;

	for (long i = 0; i < count; i++) {
		const pid_t child = fork();
		int status;

		if (!child)
			_exit(execl(argv[0], argv[0], NULL));
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			return EXIT_FAILURE;
	}
	printf("%.0f\n", (double)(clock_ns(CLOCK_MONOTONIC) - start) / (double)count);
	return EXIT_SUCCESS;
}
