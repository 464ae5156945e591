/* SPDX-License-Identifier: GPL-2.0 */
/*
 * record/keep/ decides which records reach a file, under --keep-slow, --flight and --switch-output.
 * It puts them in time order, and passes them through the tail sampler, and then to one file, to the
 * flight recorder, or to a rotation of files.
 *
 * In: every record of the session, through the in-memory writer of keep_writer().
 * Out: the kept records, to the file's writer or to snapshot files.
 * Called by: the recording session in record/; cmd/ fills in the options.
 */
#ifndef MARKREC_RECORD_KEEP_KEEP_H
#define MARKREC_RECORD_KEEP_KEEP_H

#include "perfdata/writer.h"
#include "record/keep/flight.h"
#include "record/keep/rotation.h"

struct keep_options {
	GArray *keep_slow; /* struct keep_rule, or NULL */
	double normal_share; /* 0 for the default */
	struct flight_options flight;
	bool needs_flight; /* an option was given that requires --flight */
	struct rotation_options rotation;
};

struct keep;

/* Whether some records may reach no file. */
static inline bool keep_filters(const struct keep_options *options)
{
	return options->keep_slow || options->flight.size;
}

/* Then keep_writer() also takes brief markers. Batches would hide markers from --snapshot-on. */
static inline bool keep_has_batches(const struct keep_options *options)
{
	return options->keep_slow && !options->flight.patterns;
}

static inline bool keep_is_wanted(const struct keep_options *options)
{
	return keep_filters(options) || options->rotation.is_wanted;
}

/* The file is NULL for a flight recorder, which names its snapshots after the output. */
struct keep *keep_new(const struct keep_options *options, struct header *header,
		      struct writer *file, const char *output);
void keep_free(struct keep *keep);

/* The file is the writer of this rotation, which is then cut when it is due. */
void keep_rotate(struct keep *keep, struct rotation *rotation);

/* The session writes its records here, in place of the file. */
struct writer *keep_writer(const struct keep *keep);

/* Call after each drain of the rings. */
int keep_update(struct keep *keep);

/* Requests a snapshot of every record so far, or the end of a rotation's file. */
void keep_trigger(struct keep *keep, enum trigger trigger);

/* Whether a snapshot is due or being written. */
bool keep_is_busy(const struct keep *keep);

/* Call after the last record. TRIGGER_COUNT asks for no last snapshot. */
int keep_finish(struct keep *keep, enum trigger last);
uint64_t keep_snapshots(const struct keep *keep);

#endif
