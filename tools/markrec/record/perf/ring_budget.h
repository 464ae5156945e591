/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_RECORD_PERF_RING_BUDGET_H
#define MARKREC_RECORD_PERF_RING_BUDGET_H

#include "record/perf/channel.h"
#include "record/session.h"

/*
 * Maps all the perf rings within the locked memory that the kernel allows. Each gets the requested
 * size, or with 0 a default, unless that does not fit. The markers' size comes before the general.
 */
int ring_budget_map(struct channel channels[CHANNEL_KINDS], const struct capture_options *options);

#endif
