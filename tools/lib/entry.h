/* SPDX-License-Identifier: MIT */
/* What both versions of the ring transport need to write an entry. */
#ifndef PERFMARK_LIB_ENTRY_H
#define PERFMARK_LIB_ENTRY_H

#include <endian.h>
#include <string.h>

#include "cpu.h"
#include "proto/ring.h"

/* A ring for the thread's markers, and one for each of three nested signal handlers. */
#define RING_LEVELS 4

#define RING_NAME_SIZE 16

/* Up to this length, a text is copied without a call. perfmark.h has the number too. */
#define SHORT_TEXT 32

static inline enum ring_clock ring_clock_choose(uint32_t wanted)
{
	return RING_COUNTER_SOURCE[0] && wanted == RING_CLOCK_COUNTER ? RING_CLOCK_COUNTER :
									RING_CLOCK_MONOTONIC;
}

/* Most texts are short, and calling memcpy() would cost more than copying them. */
ALWAYS_INLINE void copy_text(char *to, const char *from, size_t len)
{
	if (likely(len >= 8 && len <= 16)) {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	} else if (unlikely(len > SHORT_TEXT)) {
		/* Knowing the limit, gcc would use "rep movs", which takes longer than all the rest. */
		__asm__("" : "+r"(len));
		memcpy(to, from, len);
	} else if (len > 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else if (len >= 4) {
		memcpy(to, from, 4);
		memcpy(to + len - 4, from + len - 4, 4);
	} else if (len) {
		to[0] = from[0];
		to[len / 2] = from[len / 2];
		to[len - 1] = from[len - 1];
	}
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
