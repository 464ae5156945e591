// SPDX-License-Identifier: MIT
/* Everything that a marker seldom needs: a ring, a new chunk, another level. */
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

/* After a failure to get a ring, a thread lets ever more markers go before it tries again. */
#define MAX_PATIENCE 1023

enum spare_state {
	SPARE_EMPTY,
	SPARE_CHANGING,
	SPARE_FULL,
};

/* The ring of a thread that has exited. Passing it on saves the next one all its system calls. */
struct spare {
	_Atomic enum spare_state state;
	struct ring ring;
};

#define SPARES (RECORDER_SPARE_BYTES / sizeof(struct spare))

THREAD_LOCAL struct ring_level perfmark_levels[RING_LEVELS];

static THREAD_LOCAL struct {
	uint16_t patience;
	uint16_t waited;
	int error;
} retry;

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static void ring_enter_chunk(struct ring *ring, uint32_t index)
{
	ring->at = (char *)ring->control + ring_chunk_offset(ring->chunks, index);
	ring->limit = ring->at + RING_CHUNK_SIZE - sizeof(struct ring_entry);
}

/* Returns the index of a chunk that is now ours, or one beyond the last. */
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

static bool ring_introduce_thread(struct ring *ring, enum ring_clock clock)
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

static bool ring_is_ours(const struct recorder *recorder, const struct ring *ring)
{
	return ring->control && ring->generation == perfmark_recorder_join(recorder);
}

/* One that came through fork() is only unmapped, since the parent is still using it. */
static void ring_retire(const struct recorder *recorder, struct ring *ring)
{
	const struct ring old = *ring;

	if (ring_is_ours(recorder, ring))
		__atomic_store_n(&old.control->retired, 1, __ATOMIC_RELEASE);
	ring->control = NULL;
	signal_fence();
	*ring = (struct ring){};
	if (old.control)
		munmap(old.control, ring_size(old.chunks));
}

/* Swaps the ring with a spare slot's that is in that state. Returns false if none is. */
static bool spare_swap(const struct recorder *recorder, struct ring *ring, enum spare_state state)
{
	struct spare *spares = (struct spare *)recorder->process->spares;

	for (struct spare *spare = spares; spare < spares + SPARES; spare++) {
		enum spare_state expected = state;
		struct ring other;

		if (spare->state != state ||
		    !atomic_compare_exchange_strong(&spare->state, &expected, SPARE_CHANGING))
			continue;
		other = spare->ring;
		spare->ring = *ring;
		*ring = other;
		spare->state = state == SPARE_FULL ? SPARE_EMPTY : SPARE_FULL;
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
	ring_introduce_thread(ring, recorder->clock);
	return 0;
}

static int ring_replace(const struct recorder *recorder, struct ring *ring)
{
	ring_retire(recorder, ring);
	/* glibc allocates nothing for its first 32 keys, which is why ours is made so early. */
	if (has_exit_key)
		pthread_setspecific(exit_key, recorder);

	while (spare_swap(recorder, ring, SPARE_FULL)) {
		if (ring_introduce_thread(ring, recorder->clock))
			return 0;
		ring_retire(recorder, ring);
	}
	return ring_create(recorder, ring);
}

static int ring_obtain(const struct recorder *recorder, struct ring *ring)
{
	sigset_t before;

	/* A ring from a child of vfork() would end with the child, and leave its parent writing to it. */
	perfmark_recorder_join(recorder);
	if (getpid() != __atomic_load_n(&recorder->process->pid, __ATOMIC_RELAXED))
		return -ECHILD;

	if (retry.error && retry.waited < retry.patience) {
		retry.waited++;
		return retry.error;
	}

	perfmark_signals_block(&before);
	retry.error = ring_replace(recorder, ring);
	retry.patience = retry.error ? (2 * retry.patience + 1) & MAX_PATIENCE : 0;
	retry.waited = 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return retry.error;
}

/* A later destructor that marks gets a ring anew, and libc then calls this again. */
static void release_rings(void *value)
{
	const struct recorder *recorder = value;
	const int saved_errno = errno;

	for (struct ring_level *level = perfmark_levels; level < perfmark_levels + RING_LEVELS;
	     level++) {
		struct ring *ring = &level->ring;
		/* The recorder learns a foreign thread's id, and whose drops they were, by the ring. */
		const bool reusable =
			!level->frame && !ring->dropped && !recorder->process->foreign;

		level->frame = UINTPTR_MAX;
		signal_fence();
		if (!reusable || !ring_is_ours(recorder, ring) ||
		    !spare_swap(recorder, ring, SPARE_EMPTY))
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

/* A plugin that holds the static library takes release_rings() with it when it is unloaded. */
static __attribute__((destructor)) void forget_exit_key(void)
{
	if (atomic_exchange(&has_exit_key, false))
		pthread_key_delete(exit_key);
}

/*
 * A handler that leaves with siglongjmp() leaves its level claimed. Two live calls cannot share a
 * frame, which proves it. A claim that lies deeper in this stack than we do nearly proves it: only
 * a handler that switches stacks by itself looks the same. So that is the last resort.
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
	/* That call may have stopped between any two stores. */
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
	const int err = ring_is_ours(recorder, ring) ? 0 : ring_obtain(recorder, ring);

	/* A recorder that has gone is nobody listening. */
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
