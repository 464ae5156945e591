/* SPDX-License-Identifier: GPL-2.0 */
/*
 * record/keep/ decides which records reach a file, under --keep-slow and --flight. It puts them in
 * time order, and passes them through the tail sampler, the flight recorder, or both in turn.
 *
 * In: every record of the session, through the in-memory writer of keep_writer().
 * Out: the kept records, to the file's writer or to snapshot files.
 * Called by: the recording session in record/; cmd/ fills in the options.
 */
#ifndef MARKREC_RECORD_KEEP_KEEP_H
#define MARKREC_RECORD_KEEP_KEEP_H

#include "perfdata/writer.h"
#include "record/keep/flight.h"

struct keep_options {
	GArray *keep_slow; /* struct keep_rule, or NULL */
	double normal_share; /* 0 for the default */
	struct flight_options flight;
	bool needs_flight; /* an option was given that requires --flight */
};

struct keep;

static inline bool keep_is_wanted(const struct keep_options *options)
{
	return options->keep_slow || options->flight.size;
}

/* The file is NULL for a flight recorder, which names its snapshots after the output. */
struct keep *keep_new(const struct keep_options *options, struct header *header,
		      struct writer *file, const char *output);
void keep_free(struct keep *keep);

/* The session writes its records here, in place of the file. */
struct writer *keep_writer(const struct keep *keep);

/* Call after each drain of the rings. */
int keep_update(struct keep *keep);

/* Requests a snapshot of every record so far. */
void keep_trigger(struct keep *keep, enum trigger trigger);

/* Whether a snapshot is due or being written. */
bool keep_is_busy(const struct keep *keep);

/* Call after the last record. TRIGGER_COUNT asks for no last snapshot. */
int keep_finish(struct keep *keep, enum trigger last);
uint64_t keep_snapshots(const struct keep *keep);

#endif
