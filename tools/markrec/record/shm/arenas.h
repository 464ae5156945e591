/* SPDX-License-Identifier: GPL-2.0 */
/* All of a recording's arenas, from their admission until their memory is given back. */
#ifndef MARKREC_RECORD_SHM_ARENAS_H
#define MARKREC_RECORD_SHM_ARENAS_H

#include "record/shm/arena_file.h"
#include "record/shm/arena_reader.h"
#include "record/shm/listener.h"

struct arenas {
	struct arena_context context;
	GPtrArray *list; /* struct arena */
	uint64_t prepared; /* bytes that were allocated before any program needed them */
	uint64_t ringless[ARENA_LOSSES];
	bool has_overflowed; /* an arena of the full size dropped markers */
};

/* ring_size is each thread's cap. The caller fills in the rest of the context. */
void arenas_init(struct arenas *arenas, size_t ring_size, enum ring_clock clock, uint32_t flags);
void arenas_release(struct arenas *arenas);

/* Takes the request's descriptor. No marker in the arena is older than since. */
int arenas_admit(struct arenas *arenas, const struct ring_request *request, uint64_t since);

/* Tells the sender that its markers are not wanted, and closes the descriptor. */
void arenas_decline(const struct ring_request *request);

/* Creates an arena for a running process, and gives what to tell that process. */
int arenas_create(struct arenas *arenas, struct process *process, const struct remote *remote,
		  struct control_offer *offer);

/* With sweeps, it also frees what dead threads and processes held. Returns whether work is left. */
bool arenas_drain(struct arenas *arenas, uint64_t now, bool sweeps);

uint64_t arenas_watermark(const struct arenas *arenas);

/* Whether a process still has an arena that it sent. */
bool arenas_are_in_use(const struct arenas *arenas);

/* Tells the programs to stop marking. */
void arenas_stop(struct arenas *arenas);

/* Writes the last markers and losses, and frees the memory. */
void arenas_finish(struct arenas *arenas);

#endif
