/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pairs hits into the begins and ends of spans. A function's stack pointer is the same at its entry
 * and at its return, which is how a return finds its call without a return probe. Those replace the
 * return address, and so kill a C++ program at its first exception.
 */
#ifndef MARKREC_RECORD_PROBES_PAIRING_H
#define MARKREC_RECORD_PROBES_PAIRING_H

#include "record/probes/hit.h"

/* Calls that are nested deeper are counted, and not written: reports refuse twice as many. */
#define MAX_PROBE_DEPTH 5000

struct pairing;

/* With was_running, a thread may be inside a span already. */
struct pairing *pairing_new(struct marker_writer *out, bool was_running);
void pairing_free(struct pairing *pairing);

/* Takes hits in time order. */
void pairing_take(struct pairing *pairing, const struct hit *hit);

/* Hits may be missing between these times. Call it before any hit from after the first is taken. */
void pairing_see_loss(struct pairing *pairing, uint64_t from, uint64_t until);

const struct probe_tally *pairing_tally(const struct pairing *pairing, unsigned int spec_index);

#endif
