// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "record/shm/mapping.h"
#include "record/shm/ring_reader.h"

int ring_reader_map(struct ring_reader *ring, const struct ring_request *request,
		    uint32_t max_chunks, uint64_t since)
{
	const struct ring_hello *hello = &request->hello;

	*ring = (struct ring_reader){ .chunks = hello->chunks };
	ring_stream_init(&ring->stream, (uint32_t)request->pid, hello->clock, since);
	ring_stream_set_lead(&ring->stream, hello->realtime_lead);
	if (ring->chunks < RING_MIN_CHUNKS || ring->chunks > max_chunks ||
	    !memory_is_sealed(request->fd, ring_size(ring->chunks), &ring->inode))
		return -EPROTO;

	ring->control = mmap(NULL, ring_size(ring->chunks), PROT_READ | PROT_WRITE, MAP_SHARED,
			     request->fd, 0);
	return ring->control == MAP_FAILED ? -errno : 0;
}

void ring_reader_unmap(struct ring_reader *ring)
{
	munmap(ring->control, ring_size(ring->chunks));
}

static bool take_jump(struct ring_reader *ring, const struct ring_entry *entry)
{
	if (entry->seq >= ring->chunks || !ring_stream_take_dropped(&ring->stream, entry->value))
		return false;

	__atomic_fetch_and(&ring->control->in_use[ring->chunk / 64],
			   ~(UINT64_C(1) << ring->chunk % 64), __ATOMIC_RELEASE);
	ring->chunk = entry->seq;
	ring->offset = 0;
	return true;
}

/* Returns false if the entry is not one that the library could have written. */
static inline bool take_entry(struct ring_reader *ring, struct ring_output *output, uint64_t latest)
{
	const char *at =
		(char *)ring->control + ring_chunk_offset(ring->chunks, ring->chunk) + ring->offset;
	const struct ring_entry entry = ring_entry_copy(at);
	const size_t size = ring_entry_size(entry.kind, entry.text_len);

	if (entry.kind == RING_ENTRY_JUMP)
		return take_jump(ring, &entry);
	if (entry.text_len > PERFMARK_TEXT_MAX ||
	    ring->offset + size + sizeof(entry) > RING_CHUNK_SIZE ||
	    (entry.kind >= PERFMARK_KIND_COUNT && entry.kind != RING_ENTRY_THREAD))
		return false;

	ring->offset += (uint32_t)size;
	ring_stream_advance(&ring->stream, output, &entry, latest);
	if (entry.kind != RING_ENTRY_THREAD) {
		ring_stream_add(&ring->stream, output, &entry, at + RING_TEXT_OFFSET,
				at + size - RING_SPAN_TIMES_SIZE);
		return true;
	}
	if (!ring->tid_is_known)
		ring->stream.origin.tid = (uint32_t)entry.value;
	ring_stream_name(&ring->stream, output, at + RING_TEXT_OFFSET, entry.text_len);
	return true;
}

void ring_reader_drain(struct ring_reader *ring, struct ring_output *output, uint64_t now)
{
	const uint64_t capacity =
		(uint64_t)ring->chunks * (RING_CHUNK_SIZE / sizeof(struct ring_entry));
	/* In this order: a marker that is neither in flight nor counted yet is stamped after now. */
	const bool stamping = __atomic_load_n(&ring->control->stamping, __ATOMIC_ACQUIRE);
	const uint64_t entries = __atomic_load_n(&ring->control->entries, __ATOMIC_ACQUIRE);

	/* A handler that forks in the middle of a marker has the child store a stale count. */
	if (entries > ring->entries && !ring->stream.damaged) {
		const uint64_t latest = clock_perf_now();

		ring->stream.damaged = entries - ring->entries > capacity;
		while (ring->entries != entries && !ring->stream.damaged) {
			ring->stream.damaged = !take_entry(ring, output, latest);
			ring->entries++;
		}
	}
	ring_stream_end_pass(&ring->stream, stamping, now);
}

bool ring_reader_is_retired(const struct ring_reader *ring)
{
	/* Exactly 1, so that a stray write is less likely to pass for retirement. */
	return __atomic_load_n(&ring->control->retired, __ATOMIC_ACQUIRE) == 1;
}

void ring_reader_finish(struct ring_reader *ring, struct ring_output *output, uint64_t now)
{
	const struct ring_control *control = ring->control;

	ring->stream.damaged |=
		__atomic_load_n(&control->entries, __ATOMIC_RELAXED) < ring->entries;
	ring_stream_finish(&ring->stream, output,
			   __atomic_load_n(&control->dropped, __ATOMIC_RELAXED), now);
	ring_reader_unmap(ring);
}
