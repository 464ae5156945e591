/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a file's records in the file's order, a block at a time, and decompresses them on the way. */
#ifndef MARKREC_PERFDATA_SCAN_H
#define MARKREC_PERFDATA_SCAN_H

#include <glib.h>

#include "perfdata/block.h"
#include "perfdata/format.h"

/* Waits until a growing file's data is longer than size, or complete. Returns its size then. */
typedef uint64_t (*scan_wait_fn)(void *context, uint64_t size);

struct scan_block {
	GBytes *bytes;
	const uint8_t *at;
	const uint8_t *end;
};

/* The caller sets the first group of fields, and zeroes the others. scan_release() must follow. */
struct scan {
	int fd;
	const char *name; /* for messages */
	struct file_section data;
	bool keeps_compressed; /* gives compressed records as they are */
	scan_wait_fn wait; /* or NULL */
	void *wait_context;

	struct scan_block block; /* holds the record that was returned last */
	int error;
	struct decompressor *decompressor; /* NULL until the first compressed record */
	struct scan_block outer; /* the file's own block, while block is a decompressed one */
	uint64_t block_end; /* how far into the data the file's own block reaches */
	uint64_t round_size; /* the bytes that were decompressed in this round */
};

void scan_release(struct scan *scan);

const uint8_t *scan_next_slowly(struct scan *scan, struct perf_event_header *head);

/*
 * Returns the next record, which may be unaligned, and gives its header. Returns NULL after an
 * error, and where no whole record follows.
 */
static inline const uint8_t *scan_next(struct scan *scan, struct perf_event_header *head)
{
	const uint8_t *record = scan->block.at;

	if (!block_peek(record, (size_t)(scan->block.end - record), head) ||
	    head->type >= RECORD_TOOL_FIRST)
		return scan_next_slowly(scan, head);
	scan->block.at += head->size;
	return record;
}

/* How far into the data the scan has come. */
uint64_t scan_position(const struct scan *scan);

/* At the end: the size of the partial record with which the compressed stream stopped. */
uint64_t scan_partial_size(const struct scan *scan);

/* Reads exactly size bytes. The file's name is for messages. */
int read_exactly(int fd, const char *name, void *to, size_t size, uint64_t offset);

#endif
