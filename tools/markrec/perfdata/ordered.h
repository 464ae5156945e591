/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts records into time order; equal times keep their order in the file. Each ring's records are
 * nearly sorted already, so this merges runs where they lie, and keeps no entry for each record.
 */
#ifndef MARKREC_PERFDATA_ORDERED_H
#define MARKREC_PERFDATA_ORDERED_H

#include "perfdata/decode.h"

struct order;

/* The decoder tells it each record's time, and must outlast it. */
struct order *order_new(struct decoder *decoder);
void order_free(struct order *order);

/* Takes the file's next record, which lies in block. It holds the block for as long as it needs. */
void order_add(struct order *order, GBytes *block, const uint8_t *record);

/* Releases the records up to the newest one before the previous round's end. */
void order_end_round(struct order *order);

/* Releases all records. */
void order_end(struct order *order);

/* Returns the oldest released record, valid until the next call, or NULL. */
const uint8_t *order_next(struct order *order);

#endif
