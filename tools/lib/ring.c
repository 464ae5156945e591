// SPDX-License-Identifier: MIT
/* The ring's slow path: getting a ring, a new chunk, or another nesting level. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "recorder.h"
#include "ring.h"
#include "ring_v1.h"

/* A ring that holds more chunks than this leaves a share of the arena to the others. */
#define MODEST_CHUNKS 2
#define RESERVED_SHARE 8

/* A ring with a backlog of this many chunks looks for the next one near its last. */
#define LONG_BACKLOG 64

THREAD_LOCAL struct ring perfmark_rings[RING_LEVELS];

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static uint32_t arena_usable(const struct arena *arena)
{
	const uint32_t usable = __atomic_load_n(&arena->header->usable, __ATOMIC_ACQUIRE);

	return MIN(usable, 1U << arena->order);
}

/* Unlike a write, a read makes the kernel map the neighbouring pages that the recorder has made. */
static void *arena_touch(const struct arena *arena, uint64_t offset)
{
	char *at = (char *)arena->header + offset;

	(void)*(volatile char *)at;
	return at;
}

static char *ring_enter_chunk(const struct arena *arena, struct ring *ring, uint32_t index)
{
	char *start = arena_touch(arena, arena_chunk_offset(arena->order, index));

	ring->chunk = index;
	ring->taken++;
	ring->limit = start + ARENA_CHUNK_SIZE - sizeof(struct ring_entry);
	return start;
}

/* The lowest free chunk is taken, so that the arena touches no more than its longest backlog. */
static uint32_t ring_take_chunk(const struct arena *arena, struct ring *ring)
{
	struct arena_header *header = arena->header;
	const uint32_t releases = __atomic_load_n(&header->releases, __ATOMIC_ACQUIRE);
	const uint32_t held =
		ring->taken - __atomic_load_n(&ring->shared->released, __ATOMIC_RELAXED);
	uint32_t limit = arena_usable(arena), index;

	if (held >= header->terms.ring_chunks || ring->full_at == releases + 1)
		return ARENA_NONE;

	if (held >= MODEST_CHUNKS)
		limit -= limit / RESERVED_SHARE;
	index = perfmark_arena_claim(arena_chunk_bits(header, arena->order), limit,
				     held < LONG_BACKLOG ? 0 : ring->chunk);
	ring->full_at = releases + (index == ARENA_NONE);
	return index;
}

static bool ring_make_room(const struct arena *arena, struct ring *ring, size_t size)
{
	uint32_t next;

	if (ring_has_room(ring, size))
		return true;

	/* Even a marker that would fit must now wait for the jump, which reports what was dropped. */
	ring->limit = ring->at;
	next = ring_take_chunk(arena, ring);
	if (next == ARENA_NONE)
		return false;

	*(struct ring_entry *)ring->at = (struct ring_entry){ .kind = RING_ENTRY_JUMP,
							      .seq = next,
							      .value = ring->shared->dropped };
	ring_end_entry(ring, ring_ticket(ring), ring_enter_chunk(arena, ring, next));
	return true;
}

bool perfmark_ring_extend(size_t size, uintptr_t frame)
{
	struct ring *ring = &perfmark_rings[0];
	struct arena arena;
	bool is_extended;

	if (ring->frame)
		return false;

	ring->frame = frame;
	signal_fence();
	is_extended = ring->shared && !ring_has_room(ring, size) && perfmark_arena_get(&arena) &&
		      ring_is_current(ring) && ring_make_room(&arena, ring, size);
	ring_leave(ring);
	return is_extended;
}

/* A ring that was inherited through fork() is only forgotten, since the parent still uses it. */
static void ring_retire(struct ring *ring)
{
	struct arena_ring *shared = ring->shared && ring_is_current(ring) ? ring->shared : NULL;

	ring->shared = NULL;
	signal_fence();
	*ring = (struct ring){ .frame = ring->frame };
	if (shared)
		__atomic_store_n(&shared->retired, 1, __ATOMIC_RELEASE);
}

static void ring_announce_thread(const struct arena *arena, struct ring *ring, pid_t tid)
{
	struct perfmark_marker entry = {
		.kind = RING_ENTRY_THREAD,
		.value = (uint64_t)tid,
		.seq = (uint32_t)perfmark_process->pid,
		.caller = (uint64_t)ring_realtime_lead(),
	};
	char name[RING_NAME_SIZE] = "";

	if (arena->header->terms.flags & ARENA_WITHOUT_PERF && !prctl(PR_GET_NAME, name))
		entry.text_len = sizeof(name);
	ring_append(ring, &entry, name);
}

/* Every ring holds a chunk, so a thread that has got a chunk will get a ring too. */
static int ring_obtain(const struct arena *arena, struct ring *ring)
{
	uint64_t *chunk_bits = arena_chunk_bits(arena->header, arena->order);
	const union arena_pulse beat = pulse_read(arena->pulse);
	const pid_t tid = perfmark_process_tid();
	struct arena_ring *shared;
	uint32_t chunk, index;

	ring_retire(ring);
	if (tid < 0)
		return tid;
	chunk = perfmark_arena_claim(chunk_bits, arena_usable(arena), 0);
	if (chunk == ARENA_NONE)
		return -ENOSPC;
	index = perfmark_arena_claim(arena_ring_bits(arena->header), arena_usable(arena), 0);
	if (index == ARENA_NONE)
		return -ENOSPC;

	shared = arena_touch(arena, arena_ring_offset(arena->order, index));
	shared->first_chunk = chunk;
	ring->pulse = arena->pulse;
	ring->beat = beat.whole;
	ring->generation = perfmark_process_generation();
	ring->clock = ring_clock_choose(arena->header->terms.clock);
	ring->quick_cpu = ring->clock == RING_CLOCK_COUNTER ? rseq_cpu() : &unknown_cpu;
	signal_fence();
	ring->shared = shared;
	ring->at = ring_enter_chunk(arena, ring, chunk);
	ring_announce_thread(arena, ring, tid);

	/* The recording may have ended since the caller looked, and that pulse would stay current. */
	if (!arena_pulse_beats(beat))
		ring->beat = ~ring->beat;
	return 0;
}

static void level_retire(struct ring *ring)
{
	ring_retire(ring);
	perfmark_ring_v1_retire((unsigned int)(ring - perfmark_rings));
}

/* If a later destructor emits a marker, it gets a new ring, and libc calls this again. */
static void release_rings(void *unused __attribute__((unused)))
{
	const int saved_errno = errno;

	for (struct ring *ring = perfmark_rings; ring < perfmark_rings + RING_LEVELS; ring++) {
		ring->frame = UINTPTR_MAX;
		signal_fence();
		level_retire(ring);
		ring_leave(ring);
	}
	errno = saved_errno;
}

/* glibc allocates nothing for its first 32 keys, which is why exit_key is created so early. */
void perfmark_ring_init(void)
{
	static _Atomic bool has_started;

	if (!has_started && !atomic_exchange(&has_started, true))
		has_exit_key = !pthread_key_create(&exit_key, release_rings);
}

/* Unloading a plugin that holds the static library also unmaps release_rings(). */
static __attribute__((destructor)) void forget_exit_key(void)
{
	if (atomic_exchange(&has_exit_key, false))
		pthread_key_delete(exit_key);
}

/*
 * A handler that leaves with siglongjmp() leaves its level claimed. A claim with this call's frame
 * address is certainly abandoned, since two live calls cannot share a frame. A claim from deeper in
 * this stack is abandoned unless a handler switched stacks by itself, so such a level is the last
 * resort.
 */
static struct ring *level_choose(uintptr_t frame)
{
	struct ring *deeper = NULL;
	stack_t stack;

	for (struct ring *level = perfmark_rings; level < perfmark_rings + RING_LEVELS; level++) {
		if (!level->frame || level->frame == frame)
			return level;
		if (level->frame < frame)
			deeper = level;
	}
	return deeper && !sigaltstack(NULL, &stack) && !(stack.ss_flags & SS_ONSTACK) ? deeper :
											NULL;
}

static struct ring *level_claim(uintptr_t frame)
{
	struct ring *level = level_choose(frame);
	bool was_abandoned;

	if (!level)
		return NULL;

	was_abandoned = level->frame;
	level->frame = frame;
	signal_fence();
	/* The abandoned call may have stopped between any two stores. */
	if (was_abandoned)
		level_retire(level);
	if (!level->shared && has_exit_key)
		pthread_setspecific(exit_key, level);
	return level;
}

static int count_lost(const struct arena *arena, int err)
{
	const enum arena_loss why = err == -EDEADLK ? ARENA_LOSS_NESTED :
				    err == -ECHILD  ? ARENA_LOSS_VFORK :
						      ARENA_LOSS_FULL;

	__atomic_fetch_add(&arena->header->lost[why], 1, __ATOMIC_RELAXED);
	/* As with the kernel's rings, a drop is for the recorder to report, and is no error here. */
	return why == ARENA_LOSS_FULL ? 0 : err;
}

static int emit_to_arena(const struct arena *arena, struct ring *ring,
			 const struct perfmark_marker *marker, const char *text)
{
	int err = ring ? 0 : -EDEADLK;

	if (ring && (!ring->shared || !ring_is_current(ring)))
		err = ring_obtain(arena, ring);
	if (err)
		return count_lost(arena, err);

	if (ring_make_room(arena, ring, arena_entry_size(payload_size(marker))))
		ring_append(ring, marker, text);
	else
		__atomic_store_n(&ring->shared->dropped, ring->shared->dropped + 1,
				 __ATOMIC_RELAXED);
	return 0;
}

static int emit_to_v1(const struct ring *level, const struct perfmark_marker *marker,
		      const char *text)
{
	if (level)
		return perfmark_ring_v1_emit((unsigned int)(level - perfmark_rings), marker, text);
	perfmark_ring_v1_count_lost(-EDEADLK);
	return -EDEADLK;
}

int perfmark_ring_emit_slowly(const struct perfmark_marker *marker, const char *text,
			      uintptr_t frame)
{
	const int saved_errno = errno;
	struct ring *level = level_claim(frame);
	struct arena arena;
	int err;

	if (perfmark_arena_get(&arena))
		err = emit_to_arena(&arena, level, marker, text);
	else if (perfmark_ring_v1_word())
		err = emit_to_v1(level, marker, text);
	else
		err = perfmark_recorder_word(false) ? perfmark_recorder_miss(0) : 0;
	if (level)
		ring_leave(level);
	errno = saved_errno;
	return err;
}
