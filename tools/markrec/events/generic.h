/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_EVENTS_GENERIC_H
#define MARKREC_EVENTS_GENERIC_H

#include <linux/perf_event.h>
#include <stdbool.h>

/* Sets the type and config for one of perf's hardware, cache or software names, or for rNNN. */
bool event_name_lookup(const char *name, struct perf_event_attr *attr);

/* Returns each event of a hardware, cache or software type as its spellings, for g_strfreev(). */
char **event_names_list(enum perf_type_id type);

#endif
