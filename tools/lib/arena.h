/* SPDX-License-Identifier: MIT */
/* The process's arena, and the claiming of its rings and chunks. See proto/arena.h. */
#ifndef PERFMARK_LIB_ARENA_H
#define PERFMARK_LIB_ARENA_H

#include "proto/arena.h"

#define ARENA_NONE UINT32_MAX

/* An arena is never unmapped, since any thread may be in the middle of a marker. */
struct arena {
	struct arena_header *header;
	const union arena_pulse *pulse; /* the header's, so that it changes with what is mapped */
	const union arena_pulse
		*recorder_pulse; /* stops if the recorder dies before admitting it */
	uint32_t order; /* the mapping is large enough for it, whatever the header says */
};

static inline union arena_pulse pulse_read(const union arena_pulse *pulse)
{
	return (union arena_pulse){ .whole = __atomic_load_n(&pulse->whole, __ATOMIC_RELAXED) };
}

/* Returns false unless there is an arena that a recorder reads. */
bool perfmark_arena_get(struct arena *arena);

/* Makes an arena that this process has sent to a recorder the current one, unless there is one. */
bool perfmark_arena_adopt(struct arena_header *header, uint32_t order,
			  const union arena_pulse *pulse);

/* Maps an offered arena, over the last one if it fits there, and answers. Clobbers errno. */
int perfmark_arena_map(int fd, uint32_t order, uint32_t answer);

/* Sets a bit below the limit, looking from the word of the start on. Returns it, or ARENA_NONE. */
uint32_t perfmark_arena_claim(uint64_t *bits, uint32_t limit, uint32_t start);

#endif
