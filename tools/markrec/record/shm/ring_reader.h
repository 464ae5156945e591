/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of one thread's ring. The program can write anything there, at any moment. */
#ifndef MARKREC_RECORD_SHM_RING_READER_H
#define MARKREC_RECORD_SHM_RING_READER_H

#include "record/marker_writer.h"
#include "record/shm/listener.h"
#include "record/shm/tsc.h"

/* Where the markers of all rings go. */
struct ring_output {
	struct marker_format format;
	struct writer *writer;
	struct header *header;
	struct counter_clock clock;
	struct marker_tap tap;
	bool muted;
	bool writes_names; /* because perf is not there to */
	uint64_t written;
	uint64_t lost;
};

struct thread_ring {
	struct ring_control *control;
	uint32_t chunks;
	uint32_t chunk;
	uint32_t offset; /* in that chunk */
	uint64_t entries;
	uint64_t dropped; /* as far as the writer has told us */
	uint64_t reported; /* as far as the file has */

	enum ring_clock clock;
	int64_t time_offset; /* from the writer's CLOCK_MONOTONIC to perf's */
	uint64_t last_time;
	uint64_t stamping_since; /* at the earliest, if a marker is in flight */
	uint64_t settled; /* no marker older than this is still to come */

	uint64_t inode;
	struct marker_origin origin;
	bool tid_is_known; /* so the writer's word for it is ignored */
	bool damaged;
};

/* No marker in it can be older than since. */
int thread_ring_map(struct thread_ring *ring, const struct offer *offer, uint32_t max_chunks,
		    uint64_t since);

/* Writes the markers that are there at now, a time just taken. */
void thread_ring_drain(struct thread_ring *ring, struct ring_output *output, uint64_t now);

bool thread_ring_is_retired(const struct thread_ring *ring);

/* Writes the loss that the writer had no room left to report, and unmaps the ring. */
void thread_ring_finish(struct thread_ring *ring, struct ring_output *output, uint64_t now);
void thread_ring_unmap(struct thread_ring *ring);

#endif
