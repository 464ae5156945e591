/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of one thread's ring. The program can write anything there, at any moment. */
#ifndef MARKREC_RECORD_SHM_RING_READER_H
#define MARKREC_RECORD_SHM_RING_READER_H

#include "record/marker_writer.h"
#include "record/shm/listener.h"
#include "record/shm/tsc.h"

/* Where the markers of all rings go. */
struct ring_output {
	struct marker_writer *markers;
	struct tsc_clock clock;
	bool paused; /* discard markers: version 1 has no way to pause the writers */
	bool writes_names; /* since there are no comm records from perf */
};

struct ring_reader {
	struct ring_control *control;
	uint32_t chunks;
	uint32_t chunk;
	uint32_t offset; /* in that chunk */
	uint64_t entries;
	uint64_t dropped; /* markers, as the program has counted so far */
	uint64_t reported; /* of those, how many the file has recorded as lost */

	enum ring_clock clock;
	int64_t time_offset; /* from the writer's CLOCK_MONOTONIC to perf's */
	uint64_t last_time;
	uint64_t stamping_since; /* at the earliest, if a marker is in flight */
	uint64_t watermark; /* no marker older than this is still to come */

	uint64_t inode;
	struct marker_origin origin;
	bool tid_is_known; /* from perf, so the tid in the ring is ignored */
	bool damaged;
};

/* No marker in the ring can be older than since. */
int ring_reader_map(struct ring_reader *ring, const struct ring_request *request,
		    uint32_t max_chunks, uint64_t since);

/* Writes the markers that are in the ring. The caller has just read now from the clock. */
void ring_reader_drain(struct ring_reader *ring, struct ring_output *output, uint64_t now);

bool ring_reader_is_retired(const struct ring_reader *ring);

/* Writes the loss that the writer had no room left to report, and unmaps the ring. */
void ring_reader_finish(struct ring_reader *ring, struct ring_output *output, uint64_t now);
void ring_reader_unmap(struct ring_reader *ring);

#endif
