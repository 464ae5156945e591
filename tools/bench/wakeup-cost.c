// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: wakeup-cost TRIPS
 * Two threads pass a byte to and fro through pipes. Prints the nanoseconds for each wake-up, of
 * which a round trip has two.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "timing.h"

static int there[2], back[2];

static void *echo(void *unused)
{
	char byte;

	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		;
	return unused;
}

int main(int argc, char **argv)
{
	const unsigned long trips = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	pthread_t thread;
	uint64_t start;
	char byte = 0;

	/* A batch thread never preempts its waker, so each is asleep by the time that it is woken. */
	if (!trips || sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}) || pipe(there) ||
	    pipe(back) || pthread_create(&thread, NULL, echo, NULL))
		return EXIT_FAILURE;

	start = clock_ns(CLOCK_MONOTONIC);
	for (unsigned long i = 0; i < trips; i++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return EXIT_FAILURE;
	printf("%.1f\n", (double)(clock_ns(CLOCK_MONOTONIC) - start) / (double)(2 * trips));
	return EXIT_SUCCESS;
}
