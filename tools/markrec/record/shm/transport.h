/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: the shared-memory rings that the threads of launched programs send; see proto/ring.h.
 * Out: their markers and losses, through a struct marker_source.
 * Called by: record/transport.c, and then record/session.c through the source's ops.
 */
#ifndef MARKREC_RECORD_SHM_TRANSPORT_H
#define MARKREC_RECORD_SHM_TRANSPORT_H

#include "record/marker_source.h"

/* The size is of each thread's ring, or 0. The source must be freed, even after an error. */
int shm_transport_new(struct marker_source **result, size_t size);

#endif
