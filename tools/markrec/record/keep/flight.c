// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "proto/glob.h"
#include "record/keep/flight.h"
#include "record/keep/snapshot.h"

/* The records that follow a trigger fill at most 1/8 of its snapshot. */
#define POST_TRIGGER_DIVISOR 8

struct flight {
	const struct flight_options *options;
	const char *output;
	const struct header *header;
	struct chunk_queue records;
	/* The threads and mappings as they stood before the oldest record that is still kept. */
	struct machine *machine;
	struct decoder *decoder;

	bool is_due;
	enum trigger due;
	size_t since_due; /* bytes */
	struct snapshot *snapshot;
	enum trigger writing;
	uint64_t written;
	int error;

	uint64_t last_match;
	uint64_t taken[TRIGGER_COUNT];
	uint64_t held_off;
	uint64_t over_max;
};

struct flight *flight_new(const struct flight_options *options, const char *output,
			  const struct header *header)
{
	struct flight *flight = g_new(struct flight, 1);

	*flight = (struct flight){ options, output, header, .machine = machine_new_sideband(),
				   .decoder = decoder_new(header) };
	return flight;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;

	g_clear_pointer(&flight->snapshot, snapshot_free);
	chunk_queue_release(&flight->records);
	machine_free(flight->machine);
	decoder_free(flight->decoder);
	g_free(flight);
}

/* A snapshot that fails is no reason to stop recording: the disk may have room for the next. */
static void end_snapshot(struct flight *flight, int err)
{
	static const char *const reasons[TRIGGER_COUNT] = {
		[TRIGGER_MARKER] = "a marker matched",
		[TRIGGER_REQUEST] = "on request",
		[TRIGGER_CRASH] = "the program crashed",
		[TRIGGER_EXIT] = "the target has exited",
	};

	if (!err)
		snapshot_publish(flight->snapshot, flight->output, !flight->written++,
				 reasons[flight->writing]);
	flight->error = flight->error ?: err;
	g_clear_pointer(&flight->snapshot, snapshot_free);
}

static void advance_snapshot(struct flight *flight)
{
	const int status = snapshot_advance(flight->snapshot);

	if (status <= 0)
		end_snapshot(flight, status);
}

static void start_snapshot(struct flight *flight)
{
	const int err = snapshot_start(&flight->snapshot, flight->output, flight->header,
				       flight->machine, &flight->records);

	flight->is_due = false;
	flight->writing = flight->due;
	if (err)
		end_snapshot(flight, err);
}

static void evict_oldest(struct flight *flight)
{
	const struct chunk *chunk = chunk_queue_oldest(&flight->records);
	struct record decoded;

	for (size_t at = 0; at < chunk->used;) {
		const struct perf_event_header *record = (const void *)(chunk->bytes + at);

		if (record->type != PERF_RECORD_SAMPLE &&
		    decoder_decode(flight->decoder, chunk->bytes + at, &decoded))
			machine_update(flight->machine, &decoded);
		at += record->size;
	}
	chunk_queue_drop_oldest(&flight->records);
}

void flight_keep(struct flight *flight, const struct perf_event_header *record)
{
	memcpy(chunk_queue_append(&flight->records, record->size), record, record->size);
	if (chunk_queue_size(&flight->records) > flight->options->size)
		evict_oldest(flight);

	flight->since_due += record->size;
	if (flight->is_due && flight->since_due >= flight->options->size / POST_TRIGGER_DIVISOR) {
		while (flight->snapshot)
			advance_snapshot(flight);
		start_snapshot(flight);
	}
}

void flight_trigger(struct flight *flight, enum trigger trigger)
{
	/* One snapshot serves every trigger that fires before the snapshot starts. */
	if (flight->is_due) {
		flight->due = MAX(flight->due, trigger);
	} else if (flight->taken[trigger] == flight->options->max_snapshots) {
		if (!flight->over_max++)
			note("no more snapshots for this trigger: it has reached its --snapshot-max of %" PRIu64,
			     flight->options->max_snapshots);
	} else {
		flight->taken[trigger]++;
		flight->is_due = true;
		flight->due = trigger;
		flight->since_due = 0;
	}
}

static bool matches(const GPtrArray *patterns, const struct marker *marker)
{
	if (!patterns || marker->kind == PERFMARK_KIND_GAUGE ||
	    marker->kind == PERFMARK_KIND_CONTEXT)
		return false;

	pointers_for_each(const char, pattern, patterns)
		if (glob_matches(pattern, strlen(pattern), marker->text, marker->text_len))
			return true;
	return false;
}

bool flight_match(struct flight *flight, const struct record *marker)
{
	if (!matches(flight->options->patterns, &marker->marker))
		return false;

	if (flight->last_match && marker->time < flight->last_match + flight->options->holdoff_ns) {
		flight->held_off++;
		return false;
	}
	flight->last_match = marker->time;
	return true;
}

void flight_advance(struct flight *flight)
{
	if (flight->is_due && !flight->snapshot)
		start_snapshot(flight);
	if (flight->snapshot)
		advance_snapshot(flight);
}

bool flight_is_busy(const struct flight *flight)
{
	return flight->is_due || flight->snapshot;
}

int flight_finish(struct flight *flight)
{
	while (flight_is_busy(flight))
		flight_advance(flight);

	if (flight->held_off || flight->over_max)
		note("triggers without a snapshot: %" PRIu64 " within --snapshot-holdoff, %" PRIu64
		     " over --snapshot-max",
		     flight->held_off, flight->over_max);
	if (!flight->written && !flight->error)
		note("nothing triggered a snapshot, so no file was written");
	return flight->error;
}

uint64_t flight_snapshots(const struct flight *flight)
{
	return flight->written;
}
