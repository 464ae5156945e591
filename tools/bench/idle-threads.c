// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: idle-threads THREADS BURSTS MARKERS
 * Each thread wakes ten times a second to emit a few markers.
 */
#include <perfmark.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "timing.h"

#define MAX_THREADS 10000

static long bursts, markers;

static void *sleep_and_mark(void *unused)
{
	for (long burst = 0; burst < bursts; burst++) {
		for (long i = 0; i < markers; i++)
			perf_marker((uint64_t)i, TEXT);
		usleep(100000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	const long count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1 || count > MAX_THREADS)
		return EXIT_FAILURE;
	bursts = strtol(argv[2], NULL, 10);
	markers = strtol(argv[3], NULL, 10);

	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, sleep_and_mark, NULL))
			return EXIT_FAILURE;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}
