// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "perfdata/decompress.h"
#include "perfdata/scan.h"

/* Readers hold rounds in memory. A round is one drain of perf's rings, 512 KiB each by default. */
#define MAX_ROUND (1 << 30)

int read_exactly(int fd, const char *name, void *to, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count =
			pread(fd, (uint8_t *)to + done, size - done, (off_t)(offset + done));

		if (!count)
			return fail(-EINVAL, "cannot read %s: it has been cut short", name);
		if (count < 0 && errno != EINTR)
			return fail(-errno, "cannot read %s: %m", name);
		done += (size_t)MAX(count, 0);
	}
	return 0;
}

void scan_release(struct scan *scan)
{
	g_clear_pointer(&scan->block.bytes, g_bytes_unref);
	g_clear_pointer(&scan->outer.bytes, g_bytes_unref);
	g_clear_pointer(&scan->decompressor, decompressor_free);
}

static size_t block_left(const struct scan_block *block)
{
	return (size_t)(block->end - block->at);
}

uint64_t scan_position(const struct scan *scan)
{
	return scan->block_end - block_left(scan->outer.bytes ? &scan->outer : &scan->block);
}

uint64_t scan_partial_size(const struct scan *scan)
{
	return scan->decompressor ? decompressor_partial_size(scan->decompressor) : 0;
}

static void block_replace(struct scan_block *block, GBytes *bytes)
{
	size_t size;

	g_bytes_unref(block->bytes);
	block->bytes = bytes;
	block->at = g_bytes_get_data(bytes, &size);
	block->end = block->at + size;
}

/* A block starts at a record, so a record that the last block cut is reread. Returns 0 at the end. */
static int load_block(struct scan *scan)
{
	const uint64_t position = scan_position(scan);
	struct perf_event_header head;
	uint8_t *bytes;
	size_t size;

	if (position == scan->data.size && scan->wait)
		scan->data.size = scan->wait(scan->wait_context, position);
	progress_report(position, scan->data.size);
	size = (size_t)MIN(scan->data.size - position, BLOCK_SIZE);
	if (!size)
		return 0;

	bytes = g_malloc(size);
	block_replace(&scan->block, g_bytes_new_take(bytes, size));
	scan->block_end = position + size;
	return read_exactly(scan->fd, scan->name, bytes, size, scan->data.offset + position) ?:
		       block_peek(bytes, size, &head);
}

/* Takes the next block out of the compressed record, or returns to the file's own block. */
static int inflate_block(struct scan *scan)
{
	GBytes *records;
	const int status = decompressor_next(scan->decompressor, &records);

	if (status < 0)
		return status;
	if (!status) {
		g_bytes_unref(scan->block.bytes);
		scan->block = scan->outer;
		scan->outer = (struct scan_block){};
		return 1;
	}

	block_replace(&scan->block, records);
	scan->round_size += block_left(&scan->block);
	if (scan->round_size <= MAX_ROUND)
		return 1;
	note("cannot read %s: one round of its compressed records takes more than %d MiB",
	     scan->name, MAX_ROUND >> 20);
	suggest("perf record with a smaller -m, or without -z");
	return -E2BIG;
}

static void enter_compressed(struct scan *scan, uint32_t type, struct cursor in)
{
	if (type == RECORD_COMPRESSED_PADDED) {
		const uint64_t size = cursor_u64(&in);

		in = cursor_over(in.at, MIN(size, cursor_left(&in)));
	}
	if (!scan->decompressor)
		scan->decompressor = decompressor_new(scan->name);
	decompressor_feed(scan->decompressor, in);
	scan->outer = scan->block;
	scan->block = (struct scan_block){};
}

/* The tracing data follows its record, and is not counted in the record's size. */
static int skip_tracing_data(struct scan *scan, uint32_t size)
{
	const uint64_t position = scan_position(scan);

	if (size > scan->data.size - position)
		return fail(-EINVAL, "cannot read %s: its section of tracepoint formats is damaged",
			    scan->name);
	scan->block.at = scan->block.end;
	scan->block_end = position + size;
	return 0;
}

/* Takes one of the file's own records. Returns 1 if the scan's caller is to have it. */
static int take_outer(struct scan *scan, const uint8_t *record,
		      const struct perf_event_header *head)
{
	struct cursor in = cursor_over(record + sizeof(*head), head->size - sizeof(*head));

	switch (head->type) {
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED_PADDED:
		if (!scan->keeps_compressed)
			enter_compressed(scan, head->type, in);
		return scan->keeps_compressed;
	case RECORD_TRACING_DATA:
		return skip_tracing_data(scan, cursor_u32(&in)) ?: 1;
	case RECORD_AUXTRACE:
		return fail(-EOPNOTSUPP,
			    "cannot read %s: hardware traces (AUX data) are not supported",
			    scan->name);
	default:
		return 1;
	}
}

const uint8_t *scan_next_slowly(struct scan *scan, struct perf_event_header *head)
{
	int status;

	do {
		const uint8_t *record = scan->block.at;

		if (!block_peek(record, block_left(&scan->block), head)) {
			status = scan->outer.bytes ? inflate_block(scan) : load_block(scan);
			if (!status)
				return NULL;
			continue;
		}

		scan->block.at += head->size;
		if (head->type == RECORD_FINISHED_ROUND)
			scan->round_size = 0;
		status = scan->outer.bytes ? 1 : take_outer(scan, record, head);
		if (status > 0)
			return record;
	} while (status >= 0);

	scan->error = status;
	return NULL;
}
