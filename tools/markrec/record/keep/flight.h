/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder: keeps the newest records in memory, and decides when to write a snapshot. */
#ifndef MARKREC_RECORD_KEEP_FLIGHT_H
#define MARKREC_RECORD_KEEP_FLIGHT_H

#include "perfdata/decode.h"

struct flight_options {
	size_t size; /* 0 without a flight recorder */
	GPtrArray *patterns; /* char *, or NULL */
	uint64_t holdoff_ns;
	uint64_t max_snapshots;
};

/* --snapshot-max applies to each trigger, so that a frequent trigger cannot starve the others. */
enum trigger {
	TRIGGER_MARKER,
	TRIGGER_REQUEST,
	TRIGGER_CRASH,
	TRIGGER_EXIT, /* of an attached task, whose exit status markrec cannot know */
	TRIGGER_COUNT
};

struct flight;

struct flight *flight_new(const struct flight_options *options, const char *output,
			  const struct header *header);
void flight_free(struct flight *flight);

/* Takes the records to keep, in time order. */
void flight_keep(struct flight *flight, const struct perf_event_header *record);

/* Takes every marker, in time order. Returns whether the caller should call flight_trigger(). */
bool flight_match(struct flight *flight, const struct record *marker);
void flight_trigger(struct flight *flight, enum trigger trigger);

/* Starts the snapshot that is due, or goes on with the one that is being written. */
void flight_advance(struct flight *flight);
bool flight_is_busy(const struct flight *flight);

/* Completes the snapshots, and reports the ignored triggers. Returns the first error. */
int flight_finish(struct flight *flight);
uint64_t flight_snapshots(const struct flight *flight);

#endif
