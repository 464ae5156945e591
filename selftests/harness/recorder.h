/* SPDX-License-Identifier: GPL-2.0 */
/* Lets a scenario stop or inspect the markrec that is its parent. */
#ifndef SELFTESTS_RECORDER_H
#define SELFTESTS_RECORDER_H

#include <sys/types.h>

/* Returns once the recorder has stopped. */
void recorder_stop(void);
void recorder_continue(void);

/* How many rings that process has mapped. */
unsigned int rings_mapped(pid_t pid);

/* Finds the first ring that this process has mapped. */
void *own_ring(size_t *size);

#endif
