// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "base/diagnostic.h"
#include "perfdata/deferred.h"
#include "perfdata/leader_sampling.h"
#include "perfdata/ordered.h"
#include "perfdata/reader.h"

struct reader {
	const struct infile *file;
	struct decoder *decoder;
	struct ordered *ordered;
	struct leader_sampling *groups; /* NULL without leader sampling */
	struct deferred *deferred; /* NULL without deferred call chains */
	struct scan scan;
	bool is_plain; /* its records need nothing after decoding */
	bool at_end;
	uint64_t damaged;
};

struct reader *reader_new(const struct infile *file)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->file = file;
	reader->scan = infile_scan(file);
	reader->decoder = decoder_new(file->header);
	reader->ordered = ordered_new(reader->decoder);
	reader->groups = leader_sampling_new(file->header, reader->decoder);
	reader->deferred = deferred_new(file);
	reader->is_plain = !reader->groups && !reader->deferred && !file->redactor;
	return reader;
}

void reader_follow(struct reader *reader, scan_wait_fn wait, void *context)
{
	reader->scan.wait = wait;
	reader->scan.wait_context = context;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;

	leader_sampling_free(reader->groups);
	deferred_free(reader->deferred);
	ordered_free(reader->ordered);
	decoder_free(reader->decoder);
	scan_release(&reader->scan);
	g_free(reader);
}

/* A file that is cut may end inside a record. Nothing else excuses bytes that are no record. */
static int check_end(const struct infile *file, const struct scan *scan)
{
	const uint64_t left = scan->data.size - scan_position(scan);
	const bool is_cut = file->truncation && file->truncation != TRUNCATION_IN_FEATURES;

	if (left > (is_cut ? UINT16_MAX : 0))
		return fail(-EINVAL,
			    "cannot read %s past byte %" PRIu64 ": a record's size is damaged",
			    file->name, scan->data.offset + scan_position(scan));
	if (scan_partial_size(scan) && !is_cut && !file->header->ends_early)
		return fail(-EINVAL,
			    "%s has been cut short: its compressed data ends inside a record",
			    file->name);
	return 0;
}

/* Queues the records up to the end of a round, when the queue can release some. */
static void scan_round(struct reader *reader)
{
	struct scan *scan = &reader->scan;
	struct perf_event_header head;

	for (const uint8_t *record; (record = scan_next(scan, &head));) {
		if (head.type < RECORD_TOOL_FIRST) {
			ordered_add(reader->ordered, scan->block.bytes, record);
		} else if (head.type == RECORD_FINISHED_ROUND) {
			ordered_end_round(reader->ordered);
			return;
		}
	}

	scan->error = scan->error ?: check_end(reader->file, scan);
	reader->at_end = true;
	/* The records of a round that is refused for its size are not worth reading. */
	if (scan->error != -E2BIG)
		ordered_end(reader->ordered);
}

static int report_damage(const struct reader *reader)
{
	const uint64_t damaged = reader->damaged + leader_sampling_unknown(reader->groups);
	const struct infile *file = reader->file;
	int err = reader->scan.error;

	if (err && err != -EINVAL)
		return err;
	if (file->truncation)
		err = infile_explain_truncation(file, infile_left_over(file, &reader->scan));
	if (file->header->ends_early)
		err = fail(
			-EINVAL,
			"%s ends where its recorder could write no more, as on a full disk: its later records are missing",
			file->name);
	if (deferred_missing(reader->deferred))
		note("%" PRIu64
		     " stacks of %s lack their user part: it was deferred, and never recorded",
		     deferred_missing(reader->deferred), file->name);
	if (damaged)
		err = fail(-EINVAL, "left out %" PRIu64 " damaged records of %s", damaged,
			   file->name);
	return err;
}

static inline __attribute__((always_inline)) int next_in_file(struct reader *reader,
							      struct record *record)
{
	for (;;) {
		const uint8_t *bytes = ordered_next(reader->ordered);

		if (bytes && decoder_decode(reader->decoder, bytes, record))
			return 1;
		if (bytes)
			reader->damaged++;
		else if (!reader->at_end)
			scan_round(reader);
		else
			return report_damage(reader);
	}
}

static G_GNUC_NO_INLINE int next_slowly(struct reader *reader, struct record *record)
{
	while (!reader->groups || !leader_sampling_next(reader->groups, record)) {
		const int status = next_in_file(reader, record);

		if (status > 0 && reader->deferred)
			deferred_complete(reader->deferred, record);
		if (status > 0 && reader->file->redactor && record->kind == RECORD_MARKER)
			redact_marker(reader->file->redactor, &record->marker);
		if (status <= 0 || !reader->groups || !leader_sampling_take(reader->groups, record))
			return status;
	}
	return 1;
}

int reader_next(struct reader *reader, struct record *record)
{
	return G_LIKELY(reader->is_plain) ? next_in_file(reader, record) :
					    next_slowly(reader, record);
}
