/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that markrec shares with programs, and that starts with a struct arena_terms. */
#ifndef MARKREC_RECORD_SHM_MAPPING_H
#define MARKREC_RECORD_SHM_MAPPING_H

#include "proto/arena.h"

/* Whether the file is memory of that size that cannot shrink. It also gives the inode. */
bool memory_is_sealed(int fd, uint64_t size, uint64_t *inode);

/* Returns NULL, with errno set. */
void *mapping_open(int fd, size_t size);
void mapping_close(void *memory);

/*
 * Starts the pulse, which the kernel will stop if this thread dies. From now on the file may also
 * be cut short: what is gone then reads as zeros, and mapping_was_cut() is true.
 */
void mapping_start_pulse(void *memory, uint32_t serial);
void mapping_stop_pulse(void *memory);
bool mapping_was_cut(const void *memory);

/* The address space of all the mappings. */
uint64_t mappings_size(void);

#endif
