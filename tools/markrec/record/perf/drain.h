/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the records of perf's rings into the file. */
#ifndef MARKREC_RECORD_PERF_DRAIN_H
#define MARKREC_RECORD_PERF_DRAIN_H

#include "record/perf/duplicates.h"
#include "record/perf/evsel.h"
#include "record/shm/transport.h"

struct intake {
	struct writer *writer;
	struct header *header;
	struct ring_transport *rings; /* NULL without that transport */
	struct marker_tap tap;
	GHashTable *sources; /* the kernel's id -> struct source */
	uint64_t last_id;
	struct source *last_source;

	/* Events start and stop one by one. Cutting at two instants leaves no thread with a gap. */
	uint64_t from;
	uint64_t until;

	/* NULL until an attach has use for them. */
	struct duplicates *duplicates;
	GHashTable *witnessed; /* tids */
	GHashTable *processes; /* pids, to which it adds each one that is born */

	uint64_t throttles;
};

void intake_init(struct intake *intake, struct header *header);
void intake_release(struct intake *intake);

/* Takes a descriptor of the source. Its records go to the ring, and from there to us. */
int intake_add(struct intake *intake, struct source *source, int fd, struct perf_ring *ring);

/* Closes a source's handles on a ring that has been drained for the last time. */
int intake_remove(struct intake *intake, struct source *source, const struct perf_ring *ring);

void intake_drain(struct intake *intake, struct perf_ring *ring);

/* Once a ring's handles are closed, writes the loss that it had no room left to report. */
void intake_settle(struct intake *intake, struct perf_ring *ring);

#endif
