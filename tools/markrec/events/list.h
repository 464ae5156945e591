/* SPDX-License-Identifier: GPL-2.0 */
/* The events that this machine has. */
#ifndef MARKREC_EVENTS_LIST_H
#define MARKREC_EVENTS_LIST_H

#include <stdbool.h>

enum event_class {
	EVENTS_HARDWARE,
	EVENTS_CACHE,
	EVENTS_SOFTWARE,
	EVENTS_PMU,
	EVENTS_VENDOR,
	EVENTS_TRACEPOINT,
	EVENT_CLASSES
};

/* The name is one that -e takes. The remark may be empty. */
typedef void (*catalogue_fn)(void *context, const char *name, const char *remark);

/* It says so if it may not look. */
void catalogue_list(enum event_class class, catalogue_fn take, void *context);

#endif
