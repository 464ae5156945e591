/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of one arena. Its programs can write anything there, at any moment. */
#ifndef MARKREC_RECORD_SHM_ARENA_READER_H
#define MARKREC_RECORD_SHM_ARENA_READER_H

#include "proto/arena.h"
#include "record/shm/stream.h"
#include "record/shm/tasks.h"

/* What the readers of all arenas share. */
struct arena_context {
	struct ring_output output;
	struct tasks *tasks;
	struct arena_terms
		terms; /* the most that an arena may have; the pulse has only its serial */
	/* Brings the tasks up to date, before the thread of a new ring is looked up. */
	void (*refresh)(void *data);
	/* Does that, and admits the arenas that have been sent. Not for use during a pass over them. */
	void (*refresh_all)(void *data);
	void *data;
	uint64_t untranslated; /* rings whose thread could not be identified */
};

struct arena_reader {
	struct arena_header *header;
	uint32_t order;
	uint32_t usable;
	struct process
		*family; /* the process that the arena was made for; the caller's reference */
	bool is_foreign;

	GArray *rings; /* struct arena_ring_reader */
	uint64_t *known; /* a bit for each of those */
	uint32_t releases;
	unsigned int next; /* the ring that a pass starts with */
	uint64_t scanned_at; /* every ring that was claimed before this is known */
	uint64_t damaged; /* rings */
	bool has_dropped;
};

/* No marker in the arena can be older than since. The caller unmaps it after the release. */
void arena_reader_init(struct arena_reader *arena, struct arena_header *header, uint32_t order,
		       uint64_t since);
void arena_reader_release(struct arena_reader *arena);

/* Lets the programs use that many chunks. The number never falls. */
void arena_reader_provide(struct arena_reader *arena, uint32_t usable);

/* Returns the index after the highest chunk in use. */
uint32_t arena_reader_extent(const struct arena_reader *arena);

/* Writes the markers that have come. With reclaims, it also frees the rings of dead threads. */
void arena_reader_drain(struct arena_reader *arena, struct arena_context *context, uint64_t now,
			bool reclaims);

uint64_t arena_reader_watermark(const struct arena_reader *arena);

/* Writes the last markers and losses, and adds the markers that had no ring to the counts. */
void arena_reader_finish(struct arena_reader *arena, struct arena_context *context, uint64_t now,
			 uint64_t ringless[ARENA_LOSSES]);

#endif
