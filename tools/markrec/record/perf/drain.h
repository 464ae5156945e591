/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the records of perf's rings into the file. */
#ifndef MARKREC_RECORD_PERF_DRAIN_H
#define MARKREC_RECORD_PERF_DRAIN_H

#include "record/perf/duplicates.h"
#include "record/perf/evsel.h"
#include "record/shm/transport.h"

struct drain {
	struct writer *writer;
	struct header *header;
	struct shm_transport *rings; /* NULL without that transport */
	struct marker_tap tap;
	GHashTable *evsels; /* the kernel's id -> struct evsel */
	uint64_t last_id;
	struct evsel *last_evsel;

	/* Events start and stop one by one. Cutting at two instants leaves no thread with a gap. */
	uint64_t from;
	uint64_t until;

	/* NULL until an attach has use for them. */
	struct duplicates *duplicates;
	GHashTable *sentinel_tids; /* tids */
	GHashTable *processes; /* pids, to which it adds each one that is born */

	uint64_t throttles;
};

void drain_init(struct drain *drain, struct header *header);
void drain_release(struct drain *drain);

/* Takes a descriptor of the source. Its records go to the ring, and from there to us. */
int drain_add_fd(struct drain *drain, struct evsel *evsel, int fd, struct perf_mmap *ring);

/* Closes a source's handles on a ring that has been drained for the last time. */
int drain_remove_fds(struct drain *drain, struct evsel *evsel, const struct perf_mmap *ring);

void drain_ring(struct drain *drain, struct perf_mmap *ring);

/* Once a ring's handles are closed, writes the loss that it had no room left to report. */
void drain_finish_ring(struct drain *drain, struct perf_mmap *ring);

#endif
