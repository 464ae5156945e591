/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scenario is a small program that lives beside the test that records it. In a command,
 * "$SELF NAME [ARGUMENT]" runs it, and it succeeds by returning.
 */
#ifndef SELFTESTS_SCENARIO_H
#define SELFTESTS_SCENARIO_H

#include <stdint.h>
#include <sys/types.h>

#define SCENARIO(name)                                            \
	static void scenario_##name(const char *argument);        \
	static void __attribute__((constructor)) add_##name(void) \
	{                                                         \
		scenario_add(#name, scenario_##name);             \
	}                                                         \
	static void scenario_##name(const char *argument)

void scenario_add(const char *name, void (*body)(const char *argument));

/* Runs the body on that many threads at once, with each one's number, and waits for them. */
void threads_run(unsigned int count, void (*body)(unsigned int number));

/* Forks a child that runs the body. child_join() requires that it succeeds. */
pid_t child_start(void (*body)(void));
void child_join(pid_t child);

/* Moves this thread to one of the CPUs that the test may use, counting round. Returns its number. */
int cpu_hop(unsigned int turn);

/* Keeps the CPU busy in user mode for about that much of this thread's own time. */
void cpu_burn(unsigned int ms);

uint64_t monotonic_ns(void);

#endif
