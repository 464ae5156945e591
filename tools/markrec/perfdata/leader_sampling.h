/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's leader sampling, as in {cycles,instructions}:S. A sample holds the counts of its whole
 * group, and each that has grown becomes a sample of that event, with the growth as its period.
 */
#ifndef MARKREC_PERFDATA_LEADER_SAMPLING_H
#define MARKREC_PERFDATA_LEADER_SAMPLING_H

#include "perfdata/decode.h"

struct groups;

/* Returns NULL if no event's samples hold counts. */
struct groups *groups_new(const struct header *header, struct decoder *decoder);
void groups_free(struct groups *groups);

/*
 * Takes each record, in time order. Returns true if groups_next() gives others in its place. Those
 * point into the same bytes.
 */
bool groups_take(struct groups *groups, const struct record *record);
bool groups_next(struct groups *groups, struct record *record);

/* How many counts were left out, because they were of no event in the file. */
uint64_t groups_strays(const struct groups *groups);

#endif
