/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring on each CPU. Each belongs to an idle event of markrec's own, so that it is there before
 * the first watched thread, and outlasts the last.
 */
#ifndef MARKREC_RECORD_PERF_CHANNEL_H
#define MARKREC_RECORD_PERF_CHANNEL_H

#include "record/perf/mmap.h"
#include "record/target.h"

enum channel_kind {
	CHANNEL_SAMPLES, /* and tasks */
	CHANNEL_MARKERS,
	CHANNEL_KINDS
};

struct channel {
	GArray *rings; /* struct perf_mmap, in the order of the online CPUs; none until it is opened */
	size_t ring_size;
};

void channel_init(struct channel *channel);
void channel_release(struct channel *channel);
int channel_open(struct channel *channel, enum channel_kind kind, const struct target *target);

/* Maps each ring with that size. An error has no diagnostic, so that callers can retry. */
int channel_map(struct channel *channel, size_t size);
void channel_unmap(struct channel *channel);

#endif
