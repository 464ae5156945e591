// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: spinner ROUNDS
 * Four threads alternate spin_a() and spin_b(), with a marker before each, and move between CPUs.
 */
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "spin.h"

#define THREADS 4
#define SPIN_US 1500

DEFINE_SPIN(spin_a)
DEFINE_SPIN(spin_b)

static cpu_set_t usable;
static int rounds;

static void move_to_next_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, &usable));
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static __attribute__((noinline)) void *alternate(void *unused __attribute__((unused)))
{
	for (int round = 0; round < rounds; round++) {
		perf_marker_printf("%c", 'a');
		/* The move puts the marker and its samples into different CPUs' rings. */
		if (round % 2)
			move_to_next_cpu();
		spin_a(SPIN_US);
		perf_marker(round, "b");
		spin_b(SPIN_US);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc != 2 || sched_getaffinity(0, sizeof(usable), &usable))
		return EXIT_FAILURE;

	rounds = atoi(argv[1]);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, alternate, NULL))
			return EXIT_FAILURE;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}
