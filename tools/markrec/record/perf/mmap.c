// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/perf/mmap.h"

size_t perf_mmap_size_for(size_t asked)
{
	size_t size = (size_t)getpagesize();

	while (size < asked)
		size *= 2;
	return size;
}

int perf_mmap_map(struct perf_mmap *ring, size_t size)
{
	/* Writable, so that the kernel heeds our tail, and drops and counts when it is full. */
	void *base = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  ring->fd, 0);

	if (base == MAP_FAILED)
		return -errno;

	ring->control = base;
	ring->size = size;
	return 0;
}

void perf_mmap_unmap(struct perf_mmap *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	ring->control = NULL;
}

void perf_mmap_drain(struct perf_mmap *ring, perf_mmap_fn take, void *context)
{
	const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	const uint64_t first = ring->control->data_tail;
	uint64_t tail = first;

	while (tail != head) {
		const size_t offset = tail & (ring->size - 1), to_end = ring->size - offset;
		const struct perf_event_header *record = (const void *)(data + offset);
		const size_t size = record->size;

		if (size > to_end) {
			memcpy(mempcpy(joined, record, to_end), data, size - to_end);
			record = (const void *)joined;
		}
		take(context, record);

		/* Release each record at once: take() may wait for the disk, while the kernel needs the room. */
		tail += size;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
	ring->may_have_overflowed |=
		__atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - first + UINT16_MAX >
		ring->size;
}
