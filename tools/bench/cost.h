/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The loop that times the calls of perfmark and of each other tracer. Usage: PROGRAM CALL COUNT
 * THREADS Each thread runs ROUNDS rounds of COUNT calls on a CPU of its own, all at the same time,
 * and prints each round's nanoseconds per call: "ROUND NS".
 */
#ifndef BENCH_COST_H
#define BENCH_COST_H

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "timing.h"

#define ROUNDS 7

/* Lets the tracer's consumer catch up, so that no event is dropped. */
#define PAUSE_US 100000

#define DEFINE_CALL(name, statement)                                        \
	static void name(uint64_t count)                                    \
	{                                                                   \
		for (uint64_t i = 0; i < count; i++)                        \
			statement; /* NOLINT(bugprone-macro-parentheses) */ \
	}

/* Behind a pointer, so that no tracer can take it for a constant. */
static const char *volatile address __attribute__((unused)) = "10.0.0.1";

struct call {
	const char *name;
	void (*repeat)(uint64_t count);
};

static struct {
	const struct call *call;
	void (*settle)(void); /* waits for a consumer that needs longer than the pause, or NULL */
	uint64_t count;
	cpu_set_t cpus;
	int threads;
	int started;
	int arrived;
} job;

static void take_own_cpu(int number)
{
	cpu_set_t one;
	int cpu = 0;

	while (!CPU_ISSET(cpu, &job.cpus) || number--)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void *run_rounds(void *unused)
{
	take_own_cpu(__atomic_fetch_add(&job.started, 1, __ATOMIC_RELAXED));
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start;

		if (job.settle)
			job.settle();
		usleep(PAUSE_US);
		/* Spinning, since a thread that had to be woken would start late. */
		__atomic_add_fetch(&job.arrived, 1, __ATOMIC_RELAXED);
		while (__atomic_load_n(&job.arrived, __ATOMIC_RELAXED) < (round + 1) * job.threads)
			continue;

		start = clock_ns(CLOCK_MONOTONIC);
		job.call->repeat(job.count);
		printf("%d %.3f\n", round,
		       (double)(clock_ns(CLOCK_MONOTONIC) - start) / (double)job.count);
	}
	return unused;
}

/* The array of calls ends with an entry that has no name. */
static int cost_main(int argc, char **argv, const struct call *calls)
{
	pthread_t threads[CPU_SETSIZE];

	if (argc != 4 || sched_getaffinity(0, sizeof(job.cpus), &job.cpus))
		return EXIT_FAILURE;
	for (job.call = calls; job.call->name && strcmp(job.call->name, argv[1]) != 0;)
		job.call++;
	job.count = strtoull(argv[2], NULL, 10);
	job.threads = (int)strtol(argv[3], NULL, 10);
	if (!job.call->name || job.threads > CPU_COUNT(&job.cpus))
		return EXIT_FAILURE;

	for (int i = 0; i < job.threads; i++)
		if (pthread_create(&threads[i], NULL, run_rounds, NULL))
			return EXIT_FAILURE;
	for (int i = 0; i < job.threads; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}

#endif
