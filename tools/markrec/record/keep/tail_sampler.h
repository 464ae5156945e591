/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --keep-slow: lets through the records of slow instances, and of a random sample of the others. A
 * record waits until its instance has ended or has grown slow, so memory follows the thresholds.
 * bystanders.h adds what the other threads do while a kept instance waits.
 */
#ifndef MARKREC_RECORD_KEEP_TAIL_SAMPLER_H
#define MARKREC_RECORD_KEEP_TAIL_SAMPLER_H

#include "record/keep/excerpt.h"

struct tail_sampler;

/* It follows the header's keep rules, and counts in them. With a share of 0, it chooses one. */
struct tail_sampler *tail_sampler_new(struct header *header, double normal_share, record_fn pass,
				      void *context);
void tail_sampler_free(struct tail_sampler *sampler);

/* Takes every record in time order, with its bytes. A wanted record passes in any case. */
void tail_sampler_take(struct tail_sampler *sampler, const struct record *record,
		       const struct perf_event_header *bytes, bool is_wanted);

/* Takes what it can of these next records as a batch (batch.h). Returns the size of that, or 0. */
size_t tail_sampler_take_batch(struct tail_sampler *sampler, const uint8_t *records, size_t size);

/* Returns the record, or for a brief marker the sample that tail_sampler_take() needs. */
const uint8_t *tail_sampler_expand(const struct tail_sampler *sampler, const uint8_t *record,
				   union expanded_marker *room);

/* Lets old records go while no new ones come. Every record up to that time has been taken. */
void tail_sampler_idle(struct tail_sampler *sampler, uint64_t until);

/* Keeps the instances that are open now, so that no record waits. */
void tail_sampler_flush(struct tail_sampler *sampler);

/* For a new file, which needs normal instances of its own. */
void tail_sampler_restart_baseline(struct tail_sampler *sampler);

/* The same at the end. It also says which instances did not go by the rules. */
void tail_sampler_finish(struct tail_sampler *sampler);

#endif
