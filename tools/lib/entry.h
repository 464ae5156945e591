/* SPDX-License-Identifier: MIT */
/* What both versions of the ring transport need to write an entry. */
#ifndef PERFMARK_LIB_ENTRY_H
#define PERFMARK_LIB_ENTRY_H

#include <endian.h>
#include <string.h>

#include "cpu.h"
#include "proto/ring.h"
#include "proto/text.h"

/* A ring for the thread's markers, and one for each of three nested signal handlers. */
#define RING_LEVELS 4

#define RING_NAME_SIZE 16

static inline enum ring_clock ring_clock_choose(uint32_t wanted)
{
	return RING_COUNTER_SOURCE[0] && wanted == RING_CLOCK_COUNTER ? RING_CLOCK_COUNTER :
									RING_CLOCK_MONOTONIC;
}

ALWAYS_INLINE void copy_times(char *to, const struct perfmark_marker *marker)
{
	const uint64_t times[] = { marker->start_ns, marker->end_ns };

	memcpy(to, times, sizeof(times));
}

/* Writes an entry's head, except for its time. */
ALWAYS_INLINE void entry_fill(struct ring_entry *entry, uint16_t cpu,
			      const struct perfmark_marker *marker, size_t text_len)
{
	entry->value = marker->value;
	entry->caller = marker->caller;
	entry->seq = marker->seq;
	entry->cpu = cpu;
	entry->text_len = (uint16_t)text_len;
	/* The kind and the flags, in one store. */
	memcpy(&entry->kind, &(uint16_t){ htole16((uint16_t)(marker->kind | marker->flags << 8)) },
	       sizeof(uint16_t));
}

ALWAYS_INLINE void entry_stamp(struct ring_entry *entry, enum ring_clock clock)
{
	entry->stamp = unlikely(clock != RING_CLOCK_COUNTER) ? clock_read(CLOCK_MONOTONIC) :
							       ring_counter();
}

#endif
