/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of a perf event's ring buffer. */
#ifndef MARKREC_RECORD_PERF_MMAP_H
#define MARKREC_RECORD_PERF_MMAP_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_mmap {
	int fd; /* of the event that owns it */
	int cpu; /* -1 for a thread's */
	bool holds_markers; /* and nothing else */
	struct perf_event_mmap_page *control; /* NULL while unmapped */
	size_t size; /* of the data: a power of two, in whole pages */
	uint64_t lost; /* by the events that have been closed */
	uint64_t reported_lost;
	bool may_have_overflowed; /* in the file */
};

typedef void (*perf_mmap_fn)(void *context, const struct perf_event_header *record);

/* Rounds up to a size that a ring can have, as perf does. */
size_t perf_mmap_size_for(size_t asked);

int perf_mmap_map(struct perf_mmap *ring, size_t size);
void perf_mmap_unmap(struct perf_mmap *ring);

/* Passes on the records that are there now, each in one piece. */
void perf_mmap_drain(struct perf_mmap *ring, perf_mmap_fn take, void *context);

#endif
