/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the samples of the CPUs' rings in time order, since a thread's hits come through several. */
#ifndef MARKREC_RECORD_PROBES_HIT_QUEUE_H
#define MARKREC_RECORD_PROBES_HIT_QUEUE_H

#include <glib.h>

#include "perfdata/format.h"

struct hit_queue {
	uint8_t *bytes; /* runs of samples, each in time order */
	size_t used;
	size_t room;
	GArray *runs; /* struct run */
	uint64_t last_time;
};

typedef void (*hit_queue_fn)(void *context, const struct sample_head *sample);

void hit_queue_init(struct hit_queue *queue);
void hit_queue_release(struct hit_queue *queue);

void hit_queue_add(struct hit_queue *queue, const struct sample_head *sample);

/* Passes on and drops the samples from before that time. Those of equal time keep their order. */
void hit_queue_flush(struct hit_queue *queue, uint64_t until, hit_queue_fn take, void *context);

#endif
