/* SPDX-License-Identifier: GPL-2.0 */
/* Why perf_event_open() refused, and what would mend it. */
#ifndef MARKREC_HOST_PERF_OPEN_H
#define MARKREC_HOST_PERF_OPEN_H

#include <linux/perf_event.h>
#include <stdbool.h>

/* Whether perf_event_open is allowed at all. If not, it says why. */
bool source_is_possible(void);

/* Gives the cause and the remedy for an error from opening an event, and returns it. */
int source_explain(int err, const char *name, const struct perf_event_attr *attr);

/* The same for ENODEV on a CPU that was online a moment ago. */
int source_explain_offline(int cpu);

bool source_error_is_permission(int err);
bool source_error_is_unsupported(int err);

#endif
