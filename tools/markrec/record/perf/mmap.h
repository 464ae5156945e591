/* SPDX-License-Identifier: GPL-2.0 */
/* The reading end of perf's ring buffers, and the per-CPU mmaps of a recording. */
#ifndef MARKREC_RECORD_PERF_MMAP_H
#define MARKREC_RECORD_PERF_MMAP_H

#include "record/options.h"

enum mmap_kind {
	MMAP_SAMPLES, /* and side-band records */
	MMAP_MARKERS, /* and nothing else */
	MMAP_KINDS
};

struct perf_mmap {
	int fd; /* of the event that owns it */
	int cpu; /* -1 for a thread's ring */
	enum mmap_kind kind;
	struct perf_event_mmap_page *control; /* NULL while unmapped */
	size_t size; /* of the data: a power of two, in whole pages */
	uint64_t lost; /* by the events that have been closed */
	uint64_t reported_lost; /* in the file */
	bool may_have_overflowed;

	/* For placing the losses of a markers' ring in time. */
	bool was_nearly_full; /* during the latest drain */
	uint64_t last_sample; /* a time */
	uint64_t gap_start; /* last_sample at the first news of a loss beyond known_lost, or 0 */
	uint64_t known_lost;
};

/*
 * A ring of each kind on each online CPU. Each belongs to an idle event of markrec's own, so that
 * the ring exists before the first watched thread and outlasts the last.
 */
struct mmaps {
	GArray *rings; /* struct perf_mmap */
	int kinds; /* 1 without MMAP_MARKERS */
	bool has_wakeups; /* which take several times the room of their switches */
	size_t sizes[MMAP_KINDS]; /* of one ring */
};

typedef void (*perf_mmap_fn)(void *context, const struct perf_event_header *record);

/* Adds what all the events that write to a ring share: the clock, and the layout of records. */
void mmap_complete_attr(struct perf_event_attr *attr);

/* Rounds up to a size that a ring can have, as perf does. */
size_t perf_mmap_size_for(size_t asked);

int perf_mmap_map(struct perf_mmap *ring, size_t size);
void perf_mmap_unmap(struct perf_mmap *ring);

/* Passes on the records that are there now, each in one piece. */
void perf_mmap_drain(struct perf_mmap *ring, perf_mmap_fn take, void *context);

/* Opens the owning events. The rings must be an empty array. */
int mmaps_open(struct mmaps *mmaps, const GArray *cpus, bool with_markers);

/* Maps the rings with the options' sizes, or smaller if locked memory is short. */
int mmaps_map(struct mmaps *mmaps, const struct record_options *options);
void mmaps_release(struct mmaps *mmaps);

#endif
