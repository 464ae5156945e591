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

/* -e takes the name. The description may be empty. */
typedef void (*event_list_fn)(void *context, const char *name, const char *description);

/* Queues a diagnostic if this user may not list that class. */
void event_list(enum event_class class, event_list_fn take, void *context);

#endif
