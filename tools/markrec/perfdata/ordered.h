/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts records into time order; equal times keep their order in the file. Each ring's records are
 * nearly sorted already, so this merges runs where they lie, and keeps no entry for each record.
 */
#ifndef MARKREC_PERFDATA_ORDERED_H
#define MARKREC_PERFDATA_ORDERED_H

#include "perfdata/decode.h"

struct ordered;

/* The decoder tells it each record's time, and must outlast it. */
struct ordered *ordered_new(struct decoder *decoder);
void ordered_free(struct ordered *ordered);

/* Takes the file's next record, which lies in block. It holds the block for as long as it needs. */
void ordered_add(struct ordered *ordered, GBytes *block, const uint8_t *record);

/* Releases the records up to the newest one before the previous round's end. */
void ordered_end_round(struct ordered *ordered);

/* Releases all records. */
void ordered_end(struct ordered *ordered);

/* Returns the oldest released record, valid until the next call, or NULL. */
const uint8_t *ordered_next(struct ordered *ordered);

#endif
