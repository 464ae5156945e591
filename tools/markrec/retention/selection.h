/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets through the records of slow instances, and of a few others. A record waits until its instance
 * has ended or has grown slow, so it holds no more than the longest threshold's worth of them.
 */
#ifndef MARKREC_RETENTION_SELECTION_H
#define MARKREC_RETENTION_SELECTION_H

#include "perfdata/decode.h"
#include "retention/backlog.h"

struct selection;

/* It counts in the header's struct keep_rule. With a share of 0, it chooses the share itself. */
struct selection *selection_new(GArray *kept, double normal_share, record_fn pass, void *context);
void selection_free(struct selection *selection);

/* Takes every record in time order, with its bytes. One that is `wanted` passes in any case. */
void selection_take(struct selection *selection, const struct record *record,
		    const struct perf_event_header *bytes, bool wanted);

/* Keeps the instances that are open now, so that nothing waits. */
void selection_flush(struct selection *selection);

/* The same, and it says what did not go by the rule. */
void selection_finish(struct selection *selection);

#endif
