/* SPDX-License-Identifier: MIT */
/*
 * The ring transport's writing end. A ring has one writer, so a marker needs no atomic instruction.
 * A signal handler that interrupts a marker writes to a ring of its own.
 */
#ifndef PERFMARK_LIB_RING_H
#define PERFMARK_LIB_RING_H

#include "arena.h"
#include "entry.h"
#include "process.h"

/* A chunk's lines were last in the recorder's cache, and take a dozen markers' time to fetch. */
#define RING_PREFETCH 1024

/* The writer's private state for a ring. No pointer here is read back from the shared memory. */
struct ring {
	uintptr_t frame; /* on the stack of the call that is using the ring, or 0 */
	char *at;
	char *limit; /* leaves room for a jump; equal to at without a ring */
	struct arena_ring *shared; /* NULL without a ring */
	const union arena_pulse *pulse;
	uint64_t beat; /* what the pulse was when the ring was claimed */
	const int32_t *quick_cpu; /* rseq_cpu() if the clock is the counter, or else &unknown_cpu */
	uint32_t progress;
	uint32_t generation;
	uint32_t taken; /* chunks */
	uint32_t chunk;
	uint32_t full_at; /* the arena's releases plus 1 when it last had no chunk to give */
	enum ring_clock clock;
};

extern THREAD_LOCAL struct ring perfmark_rings[RING_LEVELS] HIDDEN;

/* Sets up the release of rings at a thread's exit. */
void perfmark_ring_init(void);

/* Writes to the arena or to a ring of version 1, or else counts the marker as missed. */
int perfmark_ring_emit_slowly(const struct perfmark_marker *marker, const char *text,
			      uintptr_t frame);

/*
 * A short cut for the fast path's usual failure, a full chunk. Returns whether the thread's first
 * ring lacked that much room, and now has it.
 */
bool perfmark_ring_extend(size_t size, uintptr_t frame);

ALWAYS_INLINE size_t payload_size(const struct perfmark_marker *marker)
{
	return marker->text_len + (marker->kind == PERFMARK_KIND_SPAN ? RING_SPAN_TIMES_SIZE : 0);
}

ALWAYS_INLINE bool ring_has_room(const struct ring *ring, size_t size)
{
	return (uintptr_t)ring->at + size <= (uintptr_t)ring->limit;
}

/* Whether the ring, which must exist, is this process's and this recording's. */
ALWAYS_INLINE bool ring_is_current(const struct ring *ring)
{
	return likely(pulse_read(ring->pulse).whole == ring->beat) &&
	       likely(ring->generation ==
		      __atomic_load_n(&perfmark_process->generation, __ATOMIC_RELAXED));
}

/* What ending an entry needs, so that it is not read again after the entry's stores. */
struct ring_ticket {
	struct arena_ring *shared;
	uint32_t progress;
};

ALWAYS_INLINE struct ring_ticket ring_ticket(const struct ring *ring)
{
	return (struct ring_ticket){ ring->shared, ring->progress };
}

/* Writes the next entry's head. It tells the recorder before it takes the time. */
ALWAYS_INLINE struct ring_ticket ring_begin_entry(const struct ring *ring, char *at,
						  enum ring_clock clock, uint16_t cpu,
						  const struct perfmark_marker *marker)
{
	struct ring_ticket ticket;

	prefetch_for_writing(at + RING_PREFETCH);
	entry_fill((struct ring_entry *)at, cpu, marker, payload_size(marker));
	/* This keeps the loads below from needing registers before the marker's are free. */
	signal_fence();
	ticket = ring_ticket(ring);
	__atomic_store_n(&ticket.shared->progress, ticket.progress + 1, __ATOMIC_RELAXED);
	signal_fence();
	entry_stamp((struct ring_entry *)at, clock);
	return ticket;
}

ALWAYS_INLINE void ring_end_entry(struct ring *ring, struct ring_ticket ticket, char *next)
{
	ring->at = next;
	ring->progress = ticket.progress + 2;
	__atomic_store_n(&ticket.shared->progress, ticket.progress + 2, __ATOMIC_RELEASE);
}

/* The ring must have room at its position, at. */
ALWAYS_INLINE void ring_append_at(struct ring *ring, char *at, enum ring_clock clock, uint16_t cpu,
				  const struct perfmark_marker *marker, const char *text)
{
	const struct ring_ticket ticket = ring_begin_entry(ring, at, clock, cpu, marker);

	copy_text(at + RING_TEXT_OFFSET, text, marker->text_len);
	if (marker->kind == PERFMARK_KIND_SPAN)
		copy_times(at + RING_TEXT_OFFSET + marker->text_len, marker);
	ring_end_entry(ring, ticket, at + arena_entry_size(payload_size(marker)));
}

ALWAYS_INLINE void ring_append(struct ring *ring, const struct perfmark_marker *marker,
			       const char *text)
{
	ring_append_at(ring, ring->at, ring->clock, current_cpu(), marker, text);
}

ALWAYS_INLINE void ring_leave(struct ring *ring)
{
	signal_fence();
	ring->frame = 0;
}

/* The fast path. Returns the thread's first ring if it is free and has that much room, or NULL. */
ALWAYS_INLINE struct ring *ring_enter(size_t size, uintptr_t frame)
{
	struct ring *ring = &perfmark_rings[0];

	if (unlikely(ring->frame))
		return NULL;

	ring->frame = frame;
	signal_fence();
	if (likely(ring_has_room(ring, size)) && ring_is_current(ring))
		return ring;
	ring_leave(ring);
	return NULL;
}

/* Negative if the time or the CPU takes a call. */
ALWAYS_INLINE int32_t ring_quick_cpu(const struct ring *ring)
{
	return __atomic_load_n(ring->quick_cpu, __ATOMIC_RELAXED);
}

#endif
