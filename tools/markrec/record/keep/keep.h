/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands between capture and the file when not everything is to be written. It puts the records
 * in time order, and hands them to the selection, the flight recorder, or both in turn.
 */
#ifndef MARKREC_RECORD_KEEP_KEEP_H
#define MARKREC_RECORD_KEEP_KEEP_H

#include "perfdata/writer.h"
#include "record/keep/flight.h"

struct keep_options {
	GArray *keep_slow; /* struct keep_rule, or NULL */
	double normal_share; /* 0 for the default */
	struct flight_options flight;
	bool needs_flight; /* an option was given that needs one */
};

struct keep;

static inline bool keep_is_wanted(const struct keep_options *options)
{
	return options->keep_slow || options->flight.size;
}

/* The file is NULL for a flight recorder, which names its own after the output. */
struct keep *keep_new(const struct keep_options *options, struct header *header,
		      struct writer *file, const char *output);
void keep_free(struct keep *keep);

/* Capture writes to this. */
struct writer *keep_writer(const struct keep *keep);

/* After each pass over the rings. */
int keep_update(struct keep *keep);

/* For a snapshot of all that has been taken in. */
void keep_trigger(struct keep *keep, enum trigger trigger);

/* While a snapshot is due or being written. */
bool keep_is_busy(const struct keep *keep);

/* After the last record. TRIGGER_COUNT asks for no last snapshot. */
int keep_finish(struct keep *keep, enum trigger last);
uint64_t keep_snapshots(const struct keep *keep);

#endif
