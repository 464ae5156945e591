/* SPDX-License-Identifier: GPL-2.0 */
/* A crowd is a set of processes that each repeat one action, all at once. */
#ifndef SELFTESTS_CROWD_H
#define SELFTESTS_CROWD_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns whether the round counts, and aborts at anything wrong. */
typedef bool (*crowd_round)(unsigned int number);

/* Starts a member with that number, and its own seed for g_random_int(). */
pid_t crowd_add(const char *name, crowd_round round, unsigned int number, unsigned int min_rounds);

/*
 * Waits until each member has done its rounds and STRESS_SECONDS have passed. It then stops
 * them, the last added first, and requires that all have succeeded.
 */
void crowd_run(void);

/* STRESS_SEED, which the output repeats. */
unsigned int stress_seed(void);

bool stress_is_quick(void);

/* Zeroed memory that children share. */
void *shared_new(size_t size);

#endif
