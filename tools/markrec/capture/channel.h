/* SPDX-License-Identifier: GPL-2.0 */
/* Sources that share one ring on each CPU, and the copying of their records into the file. */
#ifndef MARKREC_CAPTURE_CHANNEL_H
#define MARKREC_CAPTURE_CHANNEL_H

#include "capture/ring_transport.h"
#include "capture/source.h"
#include "perfdata/writer.h"

enum channel_kind {
	CHANNEL_SAMPLES, /* the first source has the tasks and mappings, and the rest sample */
	CHANNEL_MARKERS, /* one source */
	CHANNEL_KINDS
};

struct channel {
	enum channel_kind kind;
	const struct target *target;
	GPtrArray *sources; /* struct source; the first owns the rings */
	GArray *rings;
	size_t ring_size;
	uint64_t throttles;
};

/* Where records go. */
struct channel_output {
	struct writer *writer;
	struct header *header;
	struct ring_transport *rings; /* NULL with the kernel transport */
};

void channel_init(struct channel *channel, enum channel_kind kind, const struct target *target);
void channel_release(struct channel *channel);

static inline struct source *channel_source(const struct channel *channel, unsigned int index)
{
	return g_ptr_array_index(channel->sources, index);
}

/* Maps a ring of that size on each CPU. An error has no diagnostic, so that callers can retry. */
int channel_map(struct channel *channel, size_t size);
void channel_unmap(struct channel *channel);

/* Sends the other sources' records to the rings. */
int channel_join(const struct channel *channel);

void channel_drain(struct channel *channel, const struct channel_output *output);

/* Stops the sources, and writes their last records and the losses that no ring has reported. */
int channel_finish(struct channel *channel, const struct channel_output *output);

#endif
