/* SPDX-License-Identifier: GPL-2.0 */
/* For scenarios: things to do to, or learn of, the markrec that is their parent. */
#ifndef SELFTESTS_RECORDER_H
#define SELFTESTS_RECORDER_H

#include <sys/types.h>

/* Returns once it has stopped. */
void recorder_stop(void);
void recorder_continue(void);

/* How many rings that process has mapped. */
unsigned int rings_mapped(pid_t pid);

/* Finds the first ring that this process has mapped. */
void *own_ring(size_t *size);

#endif
