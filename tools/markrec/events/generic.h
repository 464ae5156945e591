/* SPDX-License-Identifier: GPL-2.0 */
/* perf's names for the kernel's generic events, such as cycles and L1-dcache-load-misses. */
#ifndef MARKREC_EVENTS_GENERIC_H
#define MARKREC_EVENTS_GENERIC_H

#include <linux/perf_event.h>
#include <stdbool.h>

/* Sets the type and config for one of perf's hardware, cache or software names, or for rNNN. */
bool generic_event_lookup(const char *name, struct perf_event_attr *attr);

/* The reverse, with modifiers as in cycles:upp, for g_free(). Any other event gets its numbers. */
char *generic_event_name(const struct perf_event_attr *attr);

/* Returns each event of a hardware, cache or software type as its spellings, for g_strfreev(). */
char **generic_events_list(enum perf_type_id type);

#endif
