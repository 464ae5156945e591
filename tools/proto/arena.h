/* SPDX-License-Identifier: MIT */
/*
 * Version 2 of the ring transport. Once released it is frozen, as ring.h is.
 *
 * An arena is one piece of shared memory for a process and its forks. It holds a struct
 * arena_header, a bitmap of rings, a bitmap of chunks, the struct arena_rings and the chunks. A
 * thread claims a ring and a chunk by setting their bits, so once the arena is mapped, a marker needs
 * no descriptor, path or privilege. Only the recorder clears a bit.
 *
 * A process gets its arena in one of two ways. At load, it finds a struct arena_status in a
 * recorder's runtime directory, makes a memfd, and sends that with a struct arena_hello. Later, a
 * recorder can offer it a file through the control block of control.h.
 *
 * Entries are struct ring_entry, but text_len counts all that follows the head, whatever the kind.
 * So a recorder can step over a kind that it does not know. It counts such an entry as a lost
 * marker, unless the kind is ARENA_ENTRY_AUXILIARY or above.
 *
 * Both ends ignore flags that they do not know, and write zeros to padding and reserved fields. So
 * a later release can put fields there or at the end of the status, and announce them with a flag.
 */
#ifndef PERFMARK_PROTO_ARENA_H
#define PERFMARK_PROTO_ARENA_H

#include <linux/futex.h>
#include <stdbool.h>

#include "proto/ring.h"

#define ARENA_VERSION 2
#define ARENA_MAGIC 0x32616e6572616d70ULL /* "pmarena2" */

/* A program without RING_ENVIRONMENT looks at the runtime directories that it finds here. */
#define ARENA_DIRECTORY "/dev/shm"
#define ARENA_DIRECTORY_PREFIX "markrec-"
#define ARENA_STATUS_FILE "/arenas"
#define ARENA_NAME "perfmark-arena"

#define ARENA_CHUNK_SIZE (8U << 10)

/* An arena has 1 << order chunks, and as many rings. */
#define ARENA_MIN_ORDER 3U
#define ARENA_MAX_ORDER 19U

/* An arena takes at most this fraction of the program's RLIMIT_AS. */
#define ARENA_ADDRESS_SHARE 64

/* And at most this fraction of what the program has left of that limit, or of RLIMIT_MEMLOCK. */
#define ARENA_SPARE_SHARE 8

#define ARENA_MAX_ROOTS 64

/*
 * Shows that a recording goes on. The futex is on the recorder's robust list, so the kernel clears
 * its tid when the recorder dies. The serial tells one recording from the next.
 */
union arena_pulse {
	struct {
		uint32_t futex;
		uint32_t serial;
	};
	uint64_t whole;
};

/* The recorder listens to the module. Only a marker that cannot reach that goes to the arena. */
#define ARENA_STANDBY 0x1
/* The recorder has no perf events: it needs threads' names, and will make no offer. */
#define ARENA_WITHOUT_PERF 0x2
/* In a status: every process is wanted, and not only the descendants of the roots. */
#define ARENA_EVERYONE 0x4

/* What both a status and an arena start with. */
struct arena_terms {
	uint64_t magic;
	/* A program starts its arena's as a copy of the status's, and goes on while both beat. */
	union arena_pulse pulse;
	uint32_t flags;
	uint32_t clock; /* an enum ring_clock */
	uint32_t order; /* in a status, the most */
	uint32_t ring_chunks; /* the most that one ring may hold */
};

/* Programs only read it. */
struct arena_status {
	struct arena_terms terms;
	uint64_t pid_namespace; /* the inode of the recorder's /proc/self/ns/pid */
	uint32_t seccomp_filters; /* how many the recorder is under */
	uint32_t root_count;
	int32_t roots[ARENA_MAX_ROOTS];
};

/* As large as a struct ring_hello, and sent to the same socket. */
struct arena_hello {
	uint32_t version;
	uint32_t flags; /* RING_HELLO_FOREIGN: the ids in the arena may be another namespace's */
	uint32_t order;
	uint32_t limited_by; /* for a lower order: ENOMEM, EFBIG, or EAGAIN for locked memory */
	uint64_t reserved[2];
};

/* Why a marker's thread had no ring. */
enum arena_loss {
	ARENA_LOSS_FULL,
	ARENA_LOSS_NESTED,
	ARENA_LOSS_VFORK,
	ARENA_LOSSES
};

/* A process has mapped this offered arena; and had missed markers before it could. */
#define ARENA_TAKEN 0x1
#define ARENA_TAKEN_LATE 0x2

struct arena_header {
	struct arena_terms terms;
	uint64_t key; /* of the offer */
	uint32_t usable; /* the chunks and rings below this index have memory behind them */
	uint32_t answers; /* by the programs: ARENA_TAKEN and ARENA_TAKEN_LATE */
	uint32_t releases RING_APART; /* changes whenever a chunk becomes available */
	uint64_t lost[ARENA_LOSSES] RING_APART;
};

/* A ring has one writer. The recorder zeroes it before it clears its bit. */
struct arena_ring {
	/* Twice the completed entries, plus 1 from before the clock is read until the next is. */
	uint32_t progress;
	uint32_t first_chunk;
	uint64_t dropped; /* markers that found no chunk */
	uint32_t retired; /* 1 once the program will write no more */
	uint32_t released; /* by the recorder: how many chunks it has left behind */
} RING_APART;

/*
 * Kinds besides enum perfmark_kind. A complete span's two times follow its text, unaligned.
 *
 * A ring starts with RING_ENTRY_THREAD: value is the tid, seq the pid or 0, caller
 * ring_realtime_lead(), and the text may be the thread's name. RING_ENTRY_JUMP is as in version 1.
 */
enum arena_entry_kind {
	ARENA_ENTRY_PRINTF = 0x40, /* see printf.h; value is printf_layout() */
	ARENA_ENTRY_AUXILIARY = 0x80,
};

static inline bool arena_pulse_beats(union arena_pulse pulse)
{
	return pulse.futex & FUTEX_TID_MASK;
}

static inline size_t arena_entry_size(size_t text_len)
{
	return (RING_TEXT_OFFSET + text_len + 7) & ~(size_t)7;
}

static inline size_t arena_bitmap_size(uint32_t order)
{
	return order < 10 ? 128 : (size_t)1 << (order - 3);
}

static inline uint64_t *arena_ring_bits(struct arena_header *header)
{
	return (uint64_t *)(header + 1);
}

static inline uint64_t *arena_chunk_bits(struct arena_header *header, uint32_t order)
{
	return arena_ring_bits(header) + arena_bitmap_size(order) / sizeof(uint64_t);
}

static inline uint64_t arena_ring_offset(uint32_t order, uint32_t index)
{
	return sizeof(struct arena_header) + 2 * arena_bitmap_size(order) +
	       (uint64_t)index * sizeof(struct arena_ring);
}

static inline uint64_t arena_chunk_offset(uint32_t order, uint32_t index)
{
	const uint64_t rings_end = arena_ring_offset(order, 1U << order);

	return ((rings_end + ARENA_CHUNK_SIZE - 1) / ARENA_CHUNK_SIZE + index) * ARENA_CHUNK_SIZE;
}

static inline uint64_t arena_size(uint32_t order)
{
	return arena_chunk_offset(order, 1U << order);
}

/* Lowers the order until the arena fits, or is the smallest. */
static inline uint32_t arena_order_within(uint32_t order, uint64_t size)
{
	while (order > ARENA_MIN_ORDER && arena_size(order) > size)
		order--;
	return order;
}

#endif
