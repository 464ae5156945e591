// SPDX-License-Identifier: MIT
/* The ring's slow path: getting a ring, a new chunk, or another nesting level. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "ring.h"
#include "runtime_dir.h"

#define COMM_SIZE 16

/* After a failure to get a ring, a thread backs off for exponentially more markers, up to this. */
#define MAX_BACKOFF 1023

enum slot_state {
	SLOT_EMPTY,
	SLOT_CHANGING,
	SLOT_FULL,
};

/* The ring of a thread that has exited. Reusing the ring saves the next thread its system calls. */
struct free_ring {
	_Atomic enum slot_state state;
	struct ring ring;
};

#define FREE_RINGS (FREE_RINGS_SIZE / sizeof(struct free_ring))

THREAD_LOCAL struct ring_level perfmark_levels[RING_LEVELS];

static THREAD_LOCAL struct {
	uint16_t backoff;
	uint16_t skipped;
	int error;
} retry;

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static void ring_enter_chunk(struct ring *ring, uint32_t index)
{
	ring->at = (char *)ring->control + ring_chunk_offset(ring->chunks, index);
	ring->limit = ring->at + RING_CHUNK_SIZE - sizeof(struct ring_entry);
}

/* Claims a free chunk and returns its index, or ring->chunks if none is free. */
static uint32_t ring_take_chunk(const struct ring *ring)
{
	for (uint32_t first = 0; first < ring->chunks; first += 64) {
		uint64_t *word = &ring->control->in_use[first / 64];
		const uint64_t free = ~__atomic_load_n(word, __ATOMIC_ACQUIRE);
		const uint32_t index = free ? first + (uint32_t)__builtin_ctzll(free) : UINT32_MAX;

		if (index < ring->chunks) {
			__atomic_fetch_or(word, free & -free, __ATOMIC_RELAXED);
			return index;
		}
	}
	return ring->chunks;
}

static bool ring_make_room(struct ring *ring, size_t size)
{
	uint32_t next;

	if (ring_has_room(ring, size))
		return true;

	/* Even a marker that would fit must now wait for the jump, which reports what was dropped. */
	ring->limit = ring->at;
	next = ring_take_chunk(ring);
	if (next == ring->chunks)
		return false;

	*(struct ring_entry *)ring->at =
		(struct ring_entry){ .kind = RING_ENTRY_JUMP, .seq = next, .value = ring->dropped };
	ring_enter_chunk(ring, next);
	__atomic_store_n(&ring->control->entries, ++ring->entries, __ATOMIC_RELEASE);
	return true;
}

static bool ring_announce_thread(struct ring *ring, enum ring_clock clock)
{
	struct perfmark_marker entry = {
		.kind = RING_ENTRY_THREAD,
		.value = (uint64_t)gettid(),
		.text_len = COMM_SIZE,
	};
	char name[COMM_SIZE] = "";

	prctl(PR_GET_NAME, name);
	if (!ring_make_room(ring, ring_entry_size(entry.kind, entry.text_len)))
		return false;
	ring_append(ring, clock, &entry, name);
	return true;
}

static bool ring_is_current(const struct recorder *recorder, const struct ring *ring)
{
	return ring->control && ring->generation == perfmark_recorder_join(recorder);
}

/* A ring that was inherited through fork() is only unmapped, since the parent still uses it. */
static void ring_retire(const struct recorder *recorder, struct ring *ring)
{
	const struct ring old = *ring;

	if (ring_is_current(recorder, ring))
		__atomic_store_n(&old.control->retired, 1, __ATOMIC_RELEASE);
	ring->control = NULL;
	signal_fence();
	*ring = (struct ring){};
	if (old.control)
		munmap(old.control, ring_size(old.chunks));
}

/* Swaps the ring with that of a free-ring slot in the given state. Returns false if there is none. */
static bool free_ring_swap(const struct recorder *recorder, struct ring *ring,
			   enum slot_state state)
{
	struct free_ring *free_rings = (struct free_ring *)recorder->process->free_rings;

	for (struct free_ring *slot = free_rings; slot < free_rings + FREE_RINGS; slot++) {
		enum slot_state expected = state;
		struct ring other;

		if (slot->state != state ||
		    !atomic_compare_exchange_strong(&slot->state, &expected, SLOT_CHANGING))
			continue;
		other = slot->ring;
		slot->ring = *ring;
		*ring = other;
		slot->state = state == SLOT_FULL ? SLOT_EMPTY : SLOT_FULL;
		return true;
	}
	return false;
}

static int ring_create(const struct recorder *recorder, struct ring *ring)
{
	const int err = perfmark_recorder_attach(recorder, &ring->control, &ring->chunks);

	if (err)
		return err;

	ring->generation = perfmark_recorder_join(recorder);
	ring_enter_chunk(ring, 0);
	ring_announce_thread(ring, recorder->clock);
	return 0;
}

static int ring_replace(const struct recorder *recorder, struct ring *ring)
{
	ring_retire(recorder, ring);
	/* glibc allocates nothing for its first 32 keys, which is why exit_key is created so early. */
	if (has_exit_key)
		pthread_setspecific(exit_key, recorder);

	while (free_ring_swap(recorder, ring, SLOT_FULL)) {
		if (ring_announce_thread(ring, recorder->clock))
			return 0;
		ring_retire(recorder, ring);
	}
	return ring_create(recorder, ring);
}

static int ring_obtain(const struct recorder *recorder, struct ring *ring)
{
	sigset_t before;

	/* A vfork() child's ring would end with the child, and leave the parent writing to it. */
	perfmark_recorder_join(recorder);
	if (getpid() != __atomic_load_n(&recorder->process->pid, __ATOMIC_RELAXED))
		return -ECHILD;

	if (retry.error && retry.skipped < retry.backoff) {
		retry.skipped++;
		return retry.error;
	}

	perfmark_signals_block(&before);
	retry.error = ring_replace(recorder, ring);
	retry.backoff = retry.error ? (2 * retry.backoff + 1) & MAX_BACKOFF : 0;
	retry.skipped = 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return retry.error;
}

/* If a later destructor emits a marker, it gets a new ring, and libc calls this again. */
static void release_rings(void *value)
{
	const struct recorder *recorder = value;
	const int saved_errno = errno;

	for (struct ring_level *level = perfmark_levels; level < perfmark_levels + RING_LEVELS;
	     level++) {
		struct ring *ring = &level->ring;
		/* The recorder ties drops, and the tid from another pid namespace, to the ring. */
		const bool reusable =
			!level->frame && !ring->dropped && !recorder->process->foreign;

		level->frame = UINTPTR_MAX;
		signal_fence();
		if (!reusable || !ring_is_current(recorder, ring) ||
		    !free_ring_swap(recorder, ring, SLOT_EMPTY))
			ring_retire(recorder, ring);
		signal_fence();
		level->frame = 0;
	}
	errno = saved_errno;
}

void perfmark_ring_init(void)
{
	static atomic_flag started = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&started))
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
static struct ring_level *level_choose(uintptr_t frame)
{
	struct ring_level *deeper = NULL;
	stack_t stack;

	for (struct ring_level *level = perfmark_levels; level < perfmark_levels + RING_LEVELS;
	     level++) {
		if (!level->frame || level->frame == frame)
			return level;
		if (level->frame < frame)
			deeper = level;
	}
	return deeper && !sigaltstack(NULL, &stack) && !(stack.ss_flags & SS_ONSTACK) ? deeper :
											NULL;
}

static struct ring_level *level_claim(const struct recorder *recorder, uintptr_t frame)
{
	struct ring_level *level = level_choose(frame);
	bool was_abandoned;

	if (!level)
		return NULL;

	was_abandoned = level->frame;
	level->frame = frame;
	signal_fence();
	/* The abandoned call may have stopped between any two stores. */
	if (was_abandoned)
		ring_retire(recorder, &level->ring);
	return level;
}

static int count_lost(const struct recorder *recorder, int err)
{
	__atomic_store_n(&recorder->status->lost_error, -err, __ATOMIC_RELAXED);
	__atomic_fetch_add(&recorder->status->lost, 1, __ATOMIC_RELAXED);
	return err;
}

static int level_emit(const struct recorder *recorder, struct ring *ring,
		      const struct perfmark_marker *marker, const char *text)
{
	const int err = ring_is_current(recorder, ring) ? 0 : ring_obtain(recorder, ring);

	/* Once the recorder has exited there is no listener, which is not an error. */
	if (err)
		return __atomic_load_n(&recorder->status->recording, __ATOMIC_RELAXED) ?
			       count_lost(recorder, err) :
			       0;

	/* As with the kernel's rings, a drop is for the recorder to report, and is no error here. */
	if (ring_make_room(ring, ring_entry_size(marker->kind, marker->text_len)))
		ring_append(ring, recorder->clock, marker, text);
	else
		__atomic_store_n(&ring->control->dropped, ++ring->dropped, __ATOMIC_RELAXED);
	return 0;
}

int perfmark_ring_emit_slowly(const struct recorder *recorder, const struct perfmark_marker *marker,
			      const char *text, uintptr_t frame)
{
	const int saved_errno = errno;
	struct ring_level *level = level_claim(recorder, frame);
	int err;

	if (level) {
		err = level_emit(recorder, &level->ring, marker, text);
		signal_fence();
		level->frame = 0;
	} else {
		err = count_lost(recorder, -EDEADLK);
	}
	errno = saved_errno;
	return err;
}
