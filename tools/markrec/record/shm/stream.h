/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the entries of one ring, of either version, into markers and losses in the file. */
#ifndef MARKREC_RECORD_SHM_STREAM_H
#define MARKREC_RECORD_SHM_STREAM_H

#include "host/sysfs.h"
#include "proto/ring.h"
#include "record/marker_writer.h"
#include "record/shm/tsc.h"

/* Entries are in the writer's cache, and the CPU's own prefetcher stops at each page. */
#define RING_READ_AHEAD 1024

/* Where the markers of all rings go. */
struct ring_output {
	struct marker_writer *markers;
	struct tsc_clock clock;
	GArray *cpus; /* int: the only ones whose markers are wanted, or NULL */
	bool paused; /* discard markers, since the writers cannot be paused */
	bool writes_names; /* since there are no comm records from perf */
};

struct ring_stream {
	struct marker_origin origin; /* its time is that of the last entry */
	enum ring_clock clock;
	int64_t time_offset; /* from the writer's CLOCK_MONOTONIC to perf's */
	uint64_t dropped; /* markers, as the program has counted so far */
	uint64_t reported; /* of those, how many the file has recorded as lost */
	uint64_t stamping_since; /* at the earliest, if a marker is in flight */
	uint64_t watermark; /* no marker older than this is still to come */
	bool is_unwanted; /* the thread is no part of the target */
	bool damaged;
};

/* No marker in the ring can be older than since. */
void ring_stream_init(struct ring_stream *stream, uint32_t pid, uint32_t clock, uint64_t since);

/* The lead is the writer's ring_realtime_lead(). */
void ring_stream_set_lead(struct ring_stream *stream, int64_t lead);

/* Takes the writer's count of drops. Returns false if that cannot be right. */
bool ring_stream_take_dropped(struct ring_stream *stream, uint64_t dropped);
void ring_stream_report_dropped(struct ring_stream *stream, struct ring_output *output);

void ring_stream_name(const struct ring_stream *stream, struct ring_output *output,
		      const char *name, size_t len);

/* Ends a pass that began at now, when the writer was or was not in the middle of a marker. */
void ring_stream_end_pass(struct ring_stream *stream, bool was_stamping, uint64_t now);

/* Writes the loss that the writer had no room left to report. */
void ring_stream_finish(struct ring_stream *stream, struct ring_output *output, uint64_t dropped,
			uint64_t now);

/*
 * The short cut under --keep-slow: takes an arena's entries from *at as brief markers, while they
 * need nothing else, and lie below the limit. Returns how many.
 */
uint32_t ring_stream_add_briefly(struct ring_stream *stream, struct ring_output *output,
				 const char **at, const char *limit, uint32_t most,
				 uint64_t latest);

/*
 * What is checked and what is used must be one copy, whatever the optimiser would like. It is made
 * field by field, so that it can stay in registers.
 */
static inline struct ring_entry ring_entry_copy(const char *at)
{
	const volatile struct ring_entry *entry = (const void *)at;

	return (struct ring_entry){
		.stamp = entry->stamp,
		.value = entry->value,
		.caller = entry->caller,
		.seq = entry->seq,
		.cpu = entry->cpu,
		.text_len = entry->text_len,
		.kind = entry->kind,
		.flags = entry->flags,
	};
}

static inline uint64_t ring_stream_perf_time(const struct ring_stream *stream, uint64_t ns)
{
	uint64_t sum;

	if (!__builtin_add_overflow(ns, stream->time_offset, &sum))
		return sum;
	return stream->time_offset < 0 ? 0 : UINT64_MAX;
}

/* Within a ring time never falls, and is never in the future. */
static inline void ring_stream_advance(struct ring_stream *stream, struct ring_output *output,
				       const struct ring_entry *entry, uint64_t latest)
{
	const uint64_t time = stream->clock == RING_CLOCK_COUNTER ?
				      tsc_clock_ns(&output->clock, entry->stamp) :
				      ring_stream_perf_time(stream, entry->stamp);

	stream->origin.time = MAX(stream->origin.time, MIN(time, latest));
	stream->origin.cpu = entry->cpu;
}

/* The entry's text_len is that of the text alone. Only a complete span has times. */
static inline void ring_stream_add(struct ring_stream *stream, struct ring_output *output,
				   const struct ring_entry *entry, const char *text,
				   const char *times)
{
	struct marker marker = {
		.kind = entry->kind,
		.flags = entry->flags,
		.seq = entry->seq,
		.value = entry->value,
		.caller = entry->caller,
		.text = text,
		.text_len = entry->text_len,
	};

	if (marker.kind == PERFMARK_KIND_SPAN) {
		uint64_t both[2];

		memcpy(both, times, sizeof(both));
		marker.start_ns = ring_stream_perf_time(stream, both[0]);
		marker.end_ns = ring_stream_perf_time(stream, MAX(both[0], both[1]));
	} else if (G_UNLIKELY(marker.flags & PERFMARK_FLAG_PARENT)) {
		marker.start_ns = marker.seq;
		marker.end_ns = marker.seq;
		marker.seq = 0;
	}
	if (G_UNLIKELY(stream->dropped != stream->reported))
		ring_stream_report_dropped(stream, output);
	if (G_LIKELY(!output->paused && !stream->is_unwanted) &&
	    (G_LIKELY(!output->cpus) || number_list_has(output->cpus, entry->cpu)))
		marker_writer_add(output->markers, &stream->origin, &marker);
}

#endif
