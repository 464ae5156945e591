/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of a ring of version 1. The program can write anything there, at any moment. */
#ifndef MARKREC_RECORD_SHM_RING_READER_H
#define MARKREC_RECORD_SHM_RING_READER_H

#include "record/shm/listener.h"
#include "record/shm/stream.h"

struct ring_reader {
	struct ring_control *control;
	uint32_t chunks;
	uint32_t chunk;
	uint32_t offset; /* in that chunk */
	uint64_t entries;
	struct ring_stream stream;
	uint64_t inode;
	bool tid_is_known; /* from perf, so the tid in the ring is ignored */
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
