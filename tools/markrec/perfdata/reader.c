// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/leader_sampling.h"
#include "perfdata/ordered.h"
#include "perfdata/reader.h"

struct reader {
	const struct infile *file;
	struct decoder *decoder;
	struct ordered *ordered;
	struct leader_sampling *groups; /* NULL without leader sampling */
	reader_wait_fn wait;
	void *wait_context;
	uint64_t data_size;
	uint64_t scanned; /* bytes of data that have been queued for ordering */
	GBytes *block;
	const uint8_t *at;
	const uint8_t *block_end;
	bool at_end;
	int error;
	uint64_t damaged;
};

struct reader *reader_new(const struct infile *file)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->file = file;
	reader->data_size = file->data.size;
	reader->decoder = decoder_new(file->header);
	reader->ordered = ordered_new(reader->decoder);
	reader->groups = leader_sampling_new(file->header, reader->decoder);
	return reader;
}

void reader_follow(struct reader *reader, reader_wait_fn wait, void *context)
{
	reader->wait = wait;
	reader->wait_context = context;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;

	leader_sampling_free(reader->groups);
	ordered_free(reader->ordered);
	decoder_free(reader->decoder);
	g_bytes_unref(reader->block);
	g_free(reader);
}

static bool peek(const struct reader *reader, struct perf_event_header *head)
{
	return block_peek(reader->at, (size_t)(reader->block_end - reader->at), head);
}

/* A block starts at a record, so a record that the last block cut is reread. Returns 0 at the end. */
static int load_block(struct reader *reader)
{
	const uint64_t offset = reader->file->data.offset + reader->scanned;
	struct perf_event_header head;
	uint8_t *bytes;
	size_t size;
	int err;

	if (reader->scanned == reader->data_size && reader->wait)
		reader->data_size = reader->wait(reader->wait_context, reader->scanned);
	progress_report(reader->scanned, reader->data_size);
	size = (size_t)MIN(reader->data_size - reader->scanned, BLOCK_SIZE);
	if (!size)
		return 0;

	bytes = g_malloc(size);
	g_bytes_unref(reader->block);
	reader->block = g_bytes_new_take(bytes, size);
	reader->at = bytes;
	reader->block_end = bytes + size;
	err = infile_read(reader->file, bytes, size, offset);
	if (err)
		return err;
	if (peek(reader, &head))
		return 1;
	if (reader->file->truncation && reader->file->truncation != TRUNCATION_IN_FEATURES &&
	    size <= UINT16_MAX)
		return 0;
	return fail(-EINVAL, "cannot read %s past byte %" PRIu64 ": a record's size is damaged",
		    reader->file->name, offset);
}

/* Queues the records up to the end of a round, when the queue can release some. */
static void scan_round(struct reader *reader)
{
	struct perf_event_header head;
	int loaded;

	do {
		while (peek(reader, &head)) {
			const uint8_t *record = reader->at;

			reader->at += head.size;
			reader->scanned += head.size;
			if (head.type < RECORD_TOOL_FIRST) {
				ordered_add(reader->ordered, reader->block, record);
			} else if (head.type == RECORD_FINISHED_ROUND) {
				ordered_end_round(reader->ordered);
				return;
			}
		}
		loaded = load_block(reader);
	} while (loaded > 0);

	reader->error = loaded;
	reader->at_end = true;
	ordered_end(reader->ordered);
}

static int report_damage(const struct reader *reader)
{
	const uint64_t damaged = reader->damaged + leader_sampling_unknown(reader->groups);
	const struct infile *file = reader->file;
	int err = reader->error;

	if (file->truncation)
		err = infile_explain_truncation(file, reader->data_size - reader->scanned);
	if (file->header->ends_early)
		err = fail(
			-EINVAL,
			"%s ends where its recorder could write no more, as on a full disk: its later records are missing",
			file->name);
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

static G_GNUC_NO_INLINE int next_with_groups(struct reader *reader, struct record *record)
{
	while (!leader_sampling_next(reader->groups, record)) {
		const int status = next_in_file(reader, record);

		if (status <= 0 || !leader_sampling_take(reader->groups, record))
			return status;
	}
	return 1;
}

int reader_next(struct reader *reader, struct record *record)
{
	return G_UNLIKELY(reader->groups) ? next_with_groups(reader, record) :
					    next_in_file(reader, record);
}
