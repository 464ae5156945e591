/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands between capture and the file when not everything is to be written. It puts the records
 * in time order, and hands them to the selection, the flight recorder, or both in turn.
 */
#ifndef MARKREC_RETENTION_RETENTION_H
#define MARKREC_RETENTION_RETENTION_H

#include "perfdata/writer.h"
#include "retention/flight.h"

struct retention_options {
	GArray *keep_slow; /* struct keep_rule, or NULL */
	double normal_share; /* 0 for the default */
	struct flight_options flight;
	bool tunes_flight; /* an option was given that needs one */
};

struct retention;

static inline bool retention_is_wanted(const struct retention_options *options)
{
	return options->keep_slow || options->flight.size;
}

/* The file is NULL for a flight recorder, which names its own after the output. */
struct retention *retention_new(const struct retention_options *options, struct header *header,
				struct writer *file, const char *output);
void retention_free(struct retention *retention);

/* Capture writes to this. */
struct writer *retention_intake(const struct retention *retention);

/* After each pass over the rings. */
int retention_update(struct retention *retention);

/* For a snapshot of all that has been taken in. */
void retention_trigger(struct retention *retention, enum trigger trigger);

/* While a snapshot is due or being written. */
bool retention_is_busy(const struct retention *retention);

/* After the last record. TRIGGER_COUNT asks for no last snapshot. */
int retention_finish(struct retention *retention, enum trigger last);
uint64_t retention_snapshots(const struct retention *retention);

#endif
