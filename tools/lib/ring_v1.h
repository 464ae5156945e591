/* SPDX-License-Identifier: MIT */
/* Version 1 of the ring transport, for a markrec of release 0.1. Calls clobber errno. */
#ifndef PERFMARK_LIB_RING_V1_H
#define PERFMARK_LIB_RING_V1_H

#include <stdbool.h>

#include "proto/ring.h"

/* Maps the status that the environment names. Without for_rings, it serves only to count losses. */
void perfmark_ring_v1_find(bool for_rings);

/* Returns a word that is not 0 while such a recorder wants rings, or NULL if none does. */
const uint32_t *perfmark_ring_v1_word(void);

bool perfmark_ring_v1_shares_pids(void);

/* Returns false if there is no status to count in. */
bool perfmark_ring_v1_count_lost(int err);

/* The caller has claimed that level of this thread. */
int perfmark_ring_v1_emit(unsigned int level, const struct perfmark_marker *marker,
			  const char *text);
void perfmark_ring_v1_retire(unsigned int level);

#endif
