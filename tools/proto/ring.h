/* SPDX-License-Identifier: MIT */
/*
 * proto/ has the frozen wire formats, and the helpers that both ends must agree on.
 *
 * In: markers and gate requests, from libperfmark.
 * Out: the same bytes in shared memory or on a socket, for markrec.
 * Called by: tools/lib, which writes them, and markrec, which reads them.
 *
 * This header is the ring transport. A statically linked program keeps its version forever, so
 * version 1 never changes: a later version adds to it, and recorders support both.
 *
 * The recorder names its runtime directory in RING_ENVIRONMENT. The directory holds a file with a
 * struct ring_status, and a socket. A thread makes a ring in a memfd, connects, sends a struct
 * ring_hello with the descriptor, and hangs up. There is no reply, so the thread never waits.
 *
 * A ring is a struct ring_control and then chunks. The writer fills one chunk with entries, takes
 * the lowest free chunk, and leaves a jump to it. So a ring only ever touches as much memory as its
 * longest backlog, however large it is.
 */
#ifndef PERFMARK_PROTO_RING_H
#define PERFMARK_PROTO_RING_H

#include <linux/perfmark.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "proto/clock.h"

#define RING_VERSION 1
#define RING_MAGIC 0x6b72616d66726570ULL /* "perfmark" */

#define RING_ENVIRONMENT "PERFMARK_RECORDER"
#define RING_STATUS_FILE "/status"
#define RING_SOCKET_FILE "/socket"
#define RING_MEMFD_NAME "perfmark-ring"

#define RING_CHUNK_SIZE (16U << 10)
#define RING_MIN_CHUNKS 2U
#define RING_MAX_CHUNKS 65536U

/* Keeps what one side writes off the other's cache lines, prefetched neighbours included. */
#define RING_APART __attribute__((aligned(128)))

enum ring_clock {
	RING_CLOCK_MONOTONIC = 0, /* the writer's own, in nanoseconds */
	RING_CLOCK_COUNTER = 1, /* ring_counter() */
};

struct ring_status {
	uint64_t magic;
	uint32_t version; /* the newest that the recorder supports */
	uint32_t recording; /* 0 once the recording has ended */
	uint32_t clock; /* an enum ring_clock */
	uint32_t chunks; /* the most that a ring may have */
	uint64_t pid_namespace; /* the inode of the recorder's /proc/self/ns/pid */

	/* Written by programs: the markers that were lost for want of a ring, and the last errno. */
	uint64_t lost RING_APART;
	int32_t lost_error;
};

/*
 * The thread may not share the recorder's pid namespace. The thread has briefly mapped the memfd
 * executable, so that perf's mmap record shows its tid in the recorder's namespace.
 */
#define RING_HELLO_FOREIGN 0x1

struct ring_hello {
	uint32_t version;
	uint32_t flags;
	uint32_t clock;
	uint32_t chunks;
	uint64_t image; /* differs after an exec */
	int64_t realtime_lead; /* ring_realtime_lead(), which shows a time namespace */
};

struct ring_control {
	/* Written by the program. */
	uint64_t entries; /* completed entries, of every kind */
	uint64_t dropped; /* markers that found no free chunk */
	uint32_t stamping; /* not 0 from before the clock is read until the entry is counted */
	uint32_t retired; /* not 0 once the program will write no more */

	/* A bit for each chunk. The writer sets it, and the recorder clears it on leaving the chunk. */
	uint64_t in_use[] RING_APART;
};

/* Below these, an entry's kind is an enum perfmark_kind. */
enum ring_entry_kind {
	RING_ENTRY_THREAD = 0xfe, /* the thread of later entries: value is its tid, text its comm */
	RING_ENTRY_JUMP = 0xff, /* the next entry starts chunk seq; value is the drops so far */
};

/*
 * The text is padded to 8 bytes. After it, a span has its start and its end.
 * With PERFMARK_FLAG_PARENT, seq is the parent's pid, or 0 from a RING_HELLO_FOREIGN thread.
 */
struct ring_entry {
	uint64_t stamp;
	uint64_t value;
	uint64_t caller;
	uint32_t seq;
	uint16_t cpu;
	uint16_t text_len;
	uint8_t kind;
	uint8_t flags;
	char text[6];
};

#define RING_TEXT_OFFSET offsetof(struct ring_entry, text)
#define RING_SPAN_TIMES_SIZE (2 * sizeof(uint64_t))

static inline size_t ring_entry_size(unsigned int kind, size_t text_len)
{
	return ((RING_TEXT_OFFSET + text_len + 7) & ~(size_t)7) +
	       (kind == PERFMARK_KIND_SPAN ? RING_SPAN_TIMES_SIZE : 0);
}

/* Chunk 0 is in use from the start, and shares a page with the control where possible. */
static inline size_t ring_chunk_offset(uint32_t chunks, uint32_t index)
{
	return sizeof(struct ring_control) + (size_t)(chunks + 1023) / 1024 * 128 +
	       (size_t)index * RING_CHUNK_SIZE;
}

static inline size_t ring_size(uint32_t chunks)
{
	return ring_chunk_offset(chunks, chunks);
}

/* RING_COUNTER_SOURCE is the kernel's clocksource while it trusts the counter on all CPUs. */
#if defined(__x86_64__) || defined(__i386__)
#define RING_COUNTER_SOURCE "tsc"
static inline uint64_t ring_counter(void)
{
	return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define RING_COUNTER_SOURCE "arch_sys_counter"
static inline uint64_t ring_counter(void)
{
	uint64_t count;

	/* Without the isb, the count may be read long before the code that precedes it has run. */
	__asm__ __volatile__("isb; mrs %0, cntvct_el0" : "=r"(count));
	return count;
}
#else
#define RING_COUNTER_SOURCE ""
static inline uint64_t ring_counter(void)
{
	return 0;
}
#endif

/* CLOCK_REALTIME less CLOCK_MONOTONIC. A delay between the two reads can only lower it. */
static inline int64_t ring_realtime_lead(void)
{
	int64_t best = INT64_MIN;

	for (int i = 0; i < 3; i++) {
		const uint64_t real = clock_read(CLOCK_REALTIME);
		const int64_t lead = (int64_t)(real - clock_read(CLOCK_MONOTONIC));

		best = lead > best ? lead : best;
	}
	return best;
}

#endif
