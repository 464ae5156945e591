/* SPDX-License-Identifier: MIT */
/*
 * The ring transport's writing end. A ring has one writer at a time, so a marker needs no atomic
 * instruction. A signal handler that interrupts a marker writes to a ring of its own.
 */
#ifndef PERFMARK_LIB_RING_H
#define PERFMARK_LIB_RING_H

#include <string.h>

#include "cpu.h"
#include "ring_connect.h"

/* A ring for the thread's markers, and one for each of three nested signal handlers. */
#define RING_LEVELS 4

/* A chunk's lines were last in the recorder's cache, and take a dozen markers' time to fetch. */
#define RING_PREFETCH 1024

/* The writer's private state for a ring. Nothing here is read back from the shared memory. */
struct ring {
	struct ring_control *control; /* NULL without a ring */
	char *at;
	char *limit; /* leaves room for a jump */
	uint64_t entries;
	uint64_t dropped;
	uint32_t chunks;
	uint32_t generation;
};

struct ring_level {
	uintptr_t frame; /* on the stack of the call that is using the ring, or 0 */
	struct ring ring;
};

extern THREAD_LOCAL struct ring_level perfmark_levels[RING_LEVELS] HIDDEN;

/* Sets up the release of rings at a thread's exit. */
void perfmark_ring_init(void);

int perfmark_ring_emit_slowly(const struct recorder *recorder, const struct perfmark_marker *marker,
			      const char *text, uintptr_t frame);

/* Most texts are short, and calling memcpy() would cost more than copying them. */
ALWAYS_INLINE void copy_text(char *to, const char *from, size_t len)
{
	if (len > 32) {
		/* Knowing the limit, gcc would use "rep movs", which takes longer than all the rest. */
		__asm__("" : "+r"(len));
		memcpy(to, from, len);
	} else if (len > 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else if (len >= 8) {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	} else if (len >= 4) {
		memcpy(to, from, 4);
		memcpy(to + len - 4, from + len - 4, 4);
	} else if (len) {
		to[0] = from[0];
		to[len / 2] = from[len / 2];
		to[len - 1] = from[len - 1];
	}
}

ALWAYS_INLINE bool ring_has_room(const struct ring *ring, size_t size)
{
	return size <= (size_t)(ring->limit - ring->at);
}

/* The ring must have room. */
ALWAYS_INLINE void ring_append(struct ring *ring, enum ring_clock clock,
			       const struct perfmark_marker *marker, const char *text)
{
	const size_t size = ring_entry_size(marker->kind, marker->text_len);
	struct ring_control *control = ring->control;
	struct ring_entry *entry = (struct ring_entry *)ring->at;

	__atomic_store_n(&control->stamping, 1, __ATOMIC_RELAXED);
	signal_fence();
	entry->stamp = unlikely(clock != RING_CLOCK_COUNTER) ? clock_read(CLOCK_MONOTONIC) :
							       ring_counter();
	prefetch_for_writing((char *)entry + RING_PREFETCH);
	entry->value = marker->value;
	entry->caller = marker->caller;
	entry->seq = marker->seq;
	entry->cpu = current_cpu();
	entry->text_len = (uint16_t)marker->text_len;
	entry->kind = (uint8_t)marker->kind;
	entry->flags = (uint8_t)marker->flags;
	copy_text((char *)entry + RING_TEXT_OFFSET, text, marker->text_len);
	if (marker->kind == PERFMARK_KIND_SPAN) {
		const uint64_t times[] = { marker->start_ns, marker->end_ns };

		memcpy((char *)entry + size - sizeof(times), times, sizeof(times));
	}

	ring->at = (char *)entry + size;
	__atomic_store_n(&control->entries, ++ring->entries, __ATOMIC_RELEASE);
	__atomic_store_n(&control->stamping, 0, __ATOMIC_RELEASE);
}

/* The fast path. Returns false if the marker needs perfmark_ring_emit_slowly(). */
ALWAYS_INLINE bool ring_emit_quickly(const struct recorder *recorder,
				     const struct perfmark_marker *marker, const char *text,
				     uintptr_t frame)
{
	struct ring_level *level = &perfmark_levels[0];
	struct ring *ring = &level->ring;
	bool fits;

	if (unlikely(level->frame))
		return false;

	level->frame = frame;
	signal_fence();
	fits = ring->generation ==
		       __atomic_load_n(&recorder->process->generation, __ATOMIC_RELAXED) &&
	       ring_has_room(ring, ring_entry_size(marker->kind, marker->text_len));
	if (!unlikely(!fits))
		ring_append(ring, recorder->clock, marker, text);
	signal_fence();
	level->frame = 0;
	return fits;
}

#endif
