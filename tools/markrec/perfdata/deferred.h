/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Deferred call chains, from "perf record --call-graph fp,defer". A sample's chain ends in a cookie,
 * and its user part follows in a record of its own when the thread returns to user mode. That may be
 * any time later, so those records are collected before the samples are read.
 */
#ifndef MARKREC_PERFDATA_DEFERRED_H
#define MARKREC_PERFDATA_DEFERRED_H

#include "perfdata/decode.h"
#include "perfdata/infile.h"

struct deferred_chain {
	uint64_t cookie;
	uint64_t count;
	const uint8_t *addresses; /* unaligned uint64_t, in the record */
};

/* Returns false for a record of another type, or a damaged one. */
bool deferred_decode(const uint8_t *record, struct deferred_chain *chain);

struct deferred;

/* Reads the file. Returns NULL if none of its events defers. */
struct deferred *deferred_new(const struct infile *file);
void deferred_free(struct deferred *deferred);

/* Completes the stack of a sample or a marker. The new stack is valid until the next call. */
void deferred_complete(struct deferred *deferred, struct record *record);

/* The number of stacks so far whose user part is not in the file. */
uint64_t deferred_missing(const struct deferred *deferred);

#endif
