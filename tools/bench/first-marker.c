// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: first-marker THREADS
 * Prints the nanoseconds of each thread's first marker. No thread exits, so no ring is reused.
 */
#include <perfmark.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "timing.h"

static sem_t marked;

static void *mark_once(void *unused)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	uint64_t ns;

	perf_marker(1, TEXT);
	ns = clock_ns(CLOCK_MONOTONIC) - start;
	printf("%llu\n", (unsigned long long)ns);
	sem_post(&marked);
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sem_init(&marked, 0, 0);
	for (long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		if (pthread_create(&thread, NULL, mark_once, NULL))
			return EXIT_FAILURE;
		sem_wait(&marked);
		usleep(2000);
	}
	return EXIT_SUCCESS;
}
