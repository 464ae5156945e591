/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets through the records of slow instances, and of a few others. A record waits until its instance
 * has ended or has grown slow, so it holds no more than the longest threshold's worth of them.
 */
#ifndef MARKREC_RECORD_KEEP_TAIL_SAMPLER_H
#define MARKREC_RECORD_KEEP_TAIL_SAMPLER_H

#include "perfdata/decode.h"
#include "record/keep/backlog.h"

struct tail_sampler;

/* It counts in the header's struct keep_rule. With a share of 0, it chooses the share itself. */
struct tail_sampler *tail_sampler_new(GArray *kept, double normal_share, record_fn pass,
				      void *context);
void tail_sampler_free(struct tail_sampler *tail_sampler);

/* Takes every record in time order, with its bytes. One that is `wanted` passes in any case. */
void tail_sampler_take(struct tail_sampler *tail_sampler, const struct record *record,
		       const struct perf_event_header *bytes, bool wanted);

/* Keeps the instances that are open now, so that nothing waits. */
void tail_sampler_flush(struct tail_sampler *tail_sampler);

/* The same, and it says what did not go by the rule. */
void tail_sampler_finish(struct tail_sampler *tail_sampler);

#endif
