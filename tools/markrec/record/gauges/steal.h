/* SPDX-License-Identifier: GPL-2.0 */
/* Polls each CPU's steal time: the time for which a hypervisor ran something else. */
#ifndef MARKREC_RECORD_GAUGES_STEAL_H
#define MARKREC_RECORD_GAUGES_STEAL_H

#include <stdbool.h>

#include "record/gauges/rise.h"

struct steal;

/* The path is that of /proc/stat. Returns NULL on a machine that has had no steal time since boot. */
struct steal *steal_new(const char *path, rise_fn report, void *context);
void steal_free(struct steal *steal);

/* When to call steal_update(), or 0 if it is not worth a wake-up of the recorder. */
uint64_t steal_deadline(const struct steal *steal);
void steal_update(struct steal *steal, uint64_t now, bool is_last);

#endif
