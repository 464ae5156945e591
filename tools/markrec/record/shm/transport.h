/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: the arenas that programs send or are offered (proto/arena.h, proto/control.h), the rings of
 * version 1 (proto/ring.h), and perf's records of tasks and mappings.
 * Out: markers and losses, through a struct marker_source; in the header, the processes whose
 * markers could not be had.
 * Called by: record/transport.c, and then record/session.c through the source's ops.
 */
#ifndef MARKREC_RECORD_SHM_TRANSPORT_H
#define MARKREC_RECORD_SHM_TRANSPORT_H

#include "record/marker_source.h"
#include "record/options.h"

enum shm_role {
	SHM_MAIN,
	SHM_WITHOUT_PERF, /* likewise, where perf_event_open() is forbidden */
	SHM_STANDBY, /* beside the module, for the programs that cannot reach it */
};

/* The source must be freed, even after an error. */
int shm_transport_new(struct marker_source **result, const struct record_options *options,
		      enum shm_role role);

#endif
