/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of a perf event's ring buffer. */
#ifndef MARKREC_CAPTURE_PERF_RING_H
#define MARKREC_CAPTURE_PERF_RING_H

#include <linux/perf_event.h>
#include <stddef.h>

struct perf_ring {
	struct perf_event_mmap_page *control; /* NULL while unmapped */
	size_t size; /* of the data: a power of two, in whole pages */
};

typedef void (*perf_ring_fn)(void *context, const struct perf_event_header *record);

int perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* Passes on the records that are there now, each in one piece. */
void perf_ring_drain(struct perf_ring *ring, perf_ring_fn take, void *context);

#endif
