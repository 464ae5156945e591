/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tail sampler's fast path. Nearly all of a busy thread's markers belong to short, normal
 * instances. A batch is a run of such markers, adjacent in memory, that ends every span it begins.
 * It leaves its thread where it was, so it passes the matcher by, and shares one decision.
 */
#ifndef MARKREC_RECORD_KEEP_BATCH_H
#define MARKREC_RECORD_KEEP_BATCH_H

#include "record/keep/baseline.h"
#include "record/marker_writer.h"
#include "spans/matcher.h"

/* A batch takes its place among other threads' records by its start, so it must be short. */
#define MAX_BATCH_NS 20000
#define MAX_BATCH_SIZE (48 << 10)

#define BATCH_NAMES 16

struct batch_name {
	const struct name *name;
	struct keep_rule *rule; /* or NULL */
	uint64_t checked_in; /* the latest scan in which the matcher allowed it */
};

struct batch_scanner {
	struct matcher *matcher;
	struct baseline *baseline;
	bool has_stack;
	bool may_repeat; /* for the next scan: it may begin a name that is open around it */
	uint64_t scans;
	struct batch_name names[BATCH_NAMES]; /* a cache */
};

void batch_scanner_init(struct batch_scanner *scanner, struct matcher *matcher,
			struct baseline *baseline, bool has_stack);

/*
 * Returns the size of the batch that the records start with, or 0. The first must be a marker of
 * the thread. The batch's markers and instances have then been counted.
 */
size_t batch_scan(struct batch_scanner *scanner, struct span_thread *thread, const uint8_t *records,
		  size_t size);

static inline bool record_is_own_marker(const struct sample_head *sample)
{
	return sample->header.type == PERF_RECORD_SAMPLE &&
	       (sample->id == BRIEF_MARKER_ID || sample->id == MARKER_FILE_ID);
}

/* Where a marker's sample in markrec's own format has its struct perfmark_record, which is not aligned. */
static inline size_t marker_raw_offset(const struct sample_head *sample, bool has_stack)
{
	const uint64_t *stack = (const uint64_t *)(sample + 1);

	return sizeof(*sample) + (has_stack ? (1 + stack[0]) * sizeof(*stack) : 0) +
	       sizeof(uint32_t);
}

#endif
