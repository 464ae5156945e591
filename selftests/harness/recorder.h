/* SPDX-License-Identifier: GPL-2.0 */
/* Lets a scenario stop or inspect the markrec that is its parent. */
#ifndef SELFTESTS_RECORDER_H
#define SELFTESTS_RECORDER_H

#include <sys/types.h>

#include "proto/arena.h"

/* Returns once the recorder has stopped. */
void recorder_stop(void);
void recorder_continue(void);

/* How many arenas that process has mapped. */
unsigned int arenas_mapped(pid_t pid);

/* Finds the first arena that this process has mapped. */
struct arena_header *own_arena(void);

/* How many of that arena's rings, and how many of its chunks, are taken. */
unsigned int rings_claimed(void);
unsigned int chunks_claimed(void);

/* The bytes of that arena that have memory behind them. */
size_t arena_resident(void);

#endif
