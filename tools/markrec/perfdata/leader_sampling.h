/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's leader sampling, as in {cycles,instructions}:S. A sample holds the counts of its whole
 * group, and each count that has risen becomes a sample of its event, with the delta as the period.
 */
#ifndef MARKREC_PERFDATA_LEADER_SAMPLING_H
#define MARKREC_PERFDATA_LEADER_SAMPLING_H

#include "perfdata/decode.h"

struct leader_sampling;

/* Returns NULL if no event's samples hold counts. */
struct leader_sampling *leader_sampling_new(const struct header *header, struct decoder *decoder);
void leader_sampling_free(struct leader_sampling *groups);

/*
 * Takes each record, in time order. Returns true if leader_sampling_next() gives samples that replace the
 * record. Those samples point into the record's bytes.
 */
bool leader_sampling_take(struct leader_sampling *groups, const struct record *record);
bool leader_sampling_next(struct leader_sampling *groups, struct record *record);

/* The number of counts that were left out because no event in the file has their id. */
uint64_t leader_sampling_unknown(const struct leader_sampling *groups);

#endif
