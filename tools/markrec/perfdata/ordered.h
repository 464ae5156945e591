/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts records into time order; equal times keep their order in the file. Each ring's records are
 * nearly sorted already, so the queue merges sorted runs in place, without an entry for each record.
 */
#ifndef MARKREC_PERFDATA_ORDERED_H
#define MARKREC_PERFDATA_ORDERED_H

#include "perfdata/decode.h"

struct ordered;

/* The decoder gives each record's time, and must outlive the queue. */
struct ordered *ordered_new(struct decoder *decoder);
void ordered_free(struct ordered *ordered);

/* Takes the file's next record, which lies in block. The queue takes a reference to the block. */
void ordered_add(struct ordered *ordered, GBytes *block, const uint8_t *record);

/*
 * The same for aligned records of markrec's own format, up to the first end of a round. Returns the
 * size of those that it took.
 */
size_t ordered_add_up_to_round(struct ordered *ordered, GBytes *block, const uint8_t *records,
			       size_t size);

/* Releases the records up to the newest one before the previous round's end. */
void ordered_end_round(struct ordered *ordered);

/* Releases all records. */
void ordered_end(struct ordered *ordered);

/* Returns the oldest released record, valid until the next call, or NULL. */
const uint8_t *ordered_next(struct ordered *ordered);

/*
 * Returns the same record without taking it, and gives the size of it and the records that follow it
 * in memory in time order. Other records may lie between those in time.
 */
const uint8_t *ordered_peek(const struct ordered *ordered, size_t *size);

/* Takes that many bytes of those records. */
void ordered_skip(struct ordered *ordered, size_t size);

#endif
