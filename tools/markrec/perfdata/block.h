/* SPDX-License-Identifier: GPL-2.0 */
/* A block of bytes that starts at a record, and may end inside one. */
#ifndef MARKREC_PERFDATA_BLOCK_H
#define MARKREC_PERFDATA_BLOCK_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A record's size is 16 bits. A block is larger, yet small enough for the CPU's cache. */
#define RECORD_SIZE_LIMIT (UINT16_MAX + 1)
#define BLOCK_SIZE (256 << 10)

struct extent {
	uint64_t records;
	uint64_t size; /* of those records */
};

/* Returns whether the block holds all of its first record, and gives that record's header. */
static inline bool block_peek(const uint8_t *bytes, size_t size, struct perf_event_header *head)
{
	if (size < sizeof(*head))
		return false;
	memcpy(head, bytes, sizeof(*head));
	return head->size >= sizeof(*head) && head->size <= size;
}

/* Counts the whole records at the start of a block. */
static inline struct extent block_measure(const uint8_t *bytes, size_t size)
{
	struct perf_event_header head;
	struct extent whole = {};

	for (; block_peek(bytes + whole.size, size - whole.size, &head); whole.size += head.size)
		whole.records++;
	return whole;
}

#endif
