/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the watched processes into their cgroups, and polls those that have a CPU quota. */
#ifndef MARKREC_RECORD_GAUGES_QUOTAS_H
#define MARKREC_RECORD_GAUGES_QUOTAS_H

#include <stdbool.h>

#include "record/gauges/rise.h"

struct quotas;

/* Returns NULL if no cgroups are mounted. */
struct quotas *quotas_new(rise_fn report, void *context);
void quotas_free(struct quotas *quotas);

/* Takes the process of each context switch. */
void quotas_see_process(struct quotas *quotas, uint32_t pid, bool was_preempted);

/* When to call quotas_update(), or 0 if it is not worth a wake-up of the recorder. */
uint64_t quotas_deadline(const struct quotas *quotas);
void quotas_update(struct quotas *quotas, uint64_t now, bool is_last);

#endif
