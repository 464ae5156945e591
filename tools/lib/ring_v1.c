// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. This version has no fast path. */
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena.h"
#include "entry.h"
#include "process.h"
#include "ring_v1.h"
#include "runtime_dir.h"

struct ring_v1 {
	struct ring_control *control; /* NULL without a ring */
	char *at;
	uint32_t room;
	uint32_t generation;
};

static THREAD_LOCAL struct ring_v1 rings[RING_LEVELS];

/* A private copy, so that a corrupted status cannot mislead the library. */
static struct {
	struct ring_status *status;
	uint32_t chunks; /* 0 unless the recorder wants rings */
	enum ring_clock clock;
	struct sockaddr_un address;
} recorder;

void perfmark_ring_v1_find(bool for_rings)
{
	/* NULL in a setuid program, whose markers its caller must not read. */
	const char *runtime_dir = secure_getenv(RING_ENVIRONMENT);
	struct ring_status *status =
		runtime_dir ? perfmark_runtime_dir_map(runtime_dir, sizeof(*status)) : NULL;

	if (!status || status->magic != RING_MAGIC)
		return;

	recorder.clock = ring_clock_choose(status->clock);
	if (for_rings && perfmark_runtime_dir_address(runtime_dir, &recorder.address))
		recorder.chunks = status->chunks <= RING_MAX_CHUNKS ? status->chunks : 0;
	__atomic_store_n(&recorder.status, status, __ATOMIC_RELEASE);
}

static struct ring_status *status_get(void)
{
	return __atomic_load_n(&recorder.status, __ATOMIC_ACQUIRE);
}

const uint32_t *perfmark_ring_v1_word(void)
{
	const struct ring_status *status = status_get();

	return status && recorder.chunks && __atomic_load_n(&status->recording, __ATOMIC_RELAXED) ?
		       &status->recording :
		       NULL;
}

bool perfmark_ring_v1_shares_pids(void)
{
	return status_get() && perfmark_process_is_in_namespace(status_get()->pid_namespace);
}

bool perfmark_ring_v1_count_lost(int err)
{
	struct ring_status *status = status_get();

	if (status) {
		__atomic_store_n(&status->lost_error, -err, __ATOMIC_RELAXED);
		__atomic_fetch_add(&status->lost, 1, __ATOMIC_RELAXED);
	}
	return status;
}

static void enter_chunk(struct ring_v1 *ring, uint32_t index)
{
	ring->at = (char *)ring->control + ring_chunk_offset(recorder.chunks, index);
	ring->room = RING_CHUNK_SIZE - sizeof(struct ring_entry);
}

static void commit(const struct ring_v1 *ring)
{
	__atomic_store_n(&ring->control->entries, ring->control->entries + 1, __ATOMIC_RELEASE);
}

static bool make_room(struct ring_v1 *ring, size_t size)
{
	uint32_t next;

	if (size <= ring->room)
		return true;

	/* Even a marker that would fit must now wait for the jump, which reports what was dropped. */
	ring->room = 0;
	next = perfmark_arena_claim(ring->control->in_use, recorder.chunks, 0);
	if (next == ARENA_NONE)
		return false;

	*(struct ring_entry *)ring->at = (struct ring_entry){ .kind = RING_ENTRY_JUMP,
							      .seq = next,
							      .value = ring->control->dropped };
	enter_chunk(ring, next);
	commit(ring);
	return true;
}

static void append(struct ring_v1 *ring, const struct perfmark_marker *marker, const char *text)
{
	const size_t size = ring_entry_size(marker->kind, marker->text_len);
	struct ring_control *control = ring->control;
	struct ring_entry *entry;

	if (!make_room(ring, size)) {
		__atomic_store_n(&control->dropped, control->dropped + 1, __ATOMIC_RELAXED);
		return;
	}

	entry = (struct ring_entry *)ring->at;
	__atomic_store_n(&control->stamping, 1, __ATOMIC_RELAXED);
	signal_fence();
	entry_fill(entry, current_cpu(), marker, marker->text_len);
	entry_stamp(entry, recorder.clock);
	copy_text(ring->at + RING_TEXT_OFFSET, text, marker->text_len);
	if (marker->kind == PERFMARK_KIND_SPAN)
		copy_times(ring->at + size - RING_SPAN_TIMES_SIZE, marker);
	ring->at += size;
	ring->room -= (uint32_t)size;
	commit(ring);
	__atomic_store_n(&control->stamping, 0, __ATOMIC_RELEASE);
}

/* A ring that was inherited through fork() is only unmapped, since the parent still uses it. */
void perfmark_ring_v1_retire(unsigned int level)
{
	struct ring_control *control = rings[level].control;

	if (!control)
		return;
	if (rings[level].generation == perfmark_process_generation())
		__atomic_store_n(&control->retired, 1, __ATOMIC_RELEASE);
	rings[level].control = NULL;
	signal_fence();
	munmap(control, ring_size(recorder.chunks));
}

static int ring_share(struct ring_v1 *ring, int fd)
{
	struct ring_hello hello = {
		.version = RING_VERSION,
		.flags = perfmark_ring_v1_shares_pids() ? 0 : RING_HELLO_FOREIGN,
		.clock = recorder.clock,
		.chunks = recorder.chunks,
		/* The address of the random bytes. The bytes are the stack's canary. */
		.image = getauxval(AT_RANDOM),
		.realtime_lead = ring_realtime_lead(),
	};
	struct ring_control *control;
	int err = perfmark_memory_share(fd, ring_size(recorder.chunks), (void **)&control);
	void *page;

	if (err)
		return err;

	control->in_use[0] = 1;
	page = hello.flags ? mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0) : MAP_FAILED;
	if (page != MAP_FAILED)
		munmap(page, 1);
	err = perfmark_runtime_dir_send(&recorder.address, geteuid(), &hello, fd);
	if (err)
		munmap(control, ring_size(recorder.chunks));
	else
		ring->control = control;
	return err;
}

static int ring_create(struct ring_v1 *ring)
{
	struct perfmark_marker thread = { .kind = RING_ENTRY_THREAD, .text_len = RING_NAME_SIZE };
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
	const pid_t tid = perfmark_process_tid();
	char name[RING_NAME_SIZE] = "";
	int fd, err;

	if (tid < 0)
		return tid;
	/* A memfd counts as a file, and growing one past the limit raises SIGXFSZ. */
	getrlimit(RLIMIT_FSIZE, &limit);
	if (ring_size(recorder.chunks) > limit.rlim_cur)
		return -EFBIG;
	fd = memfd_create(RING_MEMFD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	err = ring_share(ring, fd);
	syscall(SYS_close, fd);
	if (err)
		return err;

	ring->generation = perfmark_process_generation();
	enter_chunk(ring, 0);
	thread.value = (uint64_t)tid;
	prctl(PR_GET_NAME, name);
	append(ring, &thread, name);
	return 0;
}

int perfmark_ring_v1_emit(unsigned int level, const struct perfmark_marker *marker,
			  const char *text)
{
	struct ring_v1 *ring = &rings[level];
	int err = marker->kind < PERFMARK_KIND_COUNT ? 0 : -EPROTO;
	sigset_t before;

	if (!err && (!ring->control || ring->generation != perfmark_process_generation())) {
		perfmark_signals_block(&before);
		perfmark_ring_v1_retire(level);
		err = ring_create(ring);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}

	/* The socket has outlived a recorder that was killed: tell all its programs to stop. */
	if (err == -ECONNREFUSED)
		__atomic_store_n(&status_get()->recording, 0, __ATOMIC_RELAXED);
	if (err && !perfmark_ring_v1_word())
		return 0;
	if (err)
		perfmark_ring_v1_count_lost(err);
	else
		append(ring, marker, text);
	return err;
}
