/* SPDX-License-Identifier: GPL-2.0 */
/* The role of each of a recording's events in a report: the profile, a counter, or neither. */
#ifndef MARKREC_ANALYSIS_EVENT_ROLES_H
#define MARKREC_ANALYSIS_EVENT_ROLES_H

#include "perfdata/header.h"

/* One counter over another, such as instructions over cycles. */
struct rate {
	char *name;
	unsigned int over;
	unsigned int under;
	bool is_share;
};

struct event_roles {
	const struct event *profile; /* NULL if nothing was sampled */
	const struct event *counters[PERFMARK_COUNTERS_MAX];
	unsigned int counter_count;
	struct rate rates[PERFMARK_COUNTERS_MAX];
	unsigned int rate_count;
	bool has_switches;
	bool has_stacks;
	bool has_wait_stacks;
	bool has_wakeups;
};

/* The profile is the event with that name; with NULL, the first that measures time, if any. */
int event_roles_choose(struct event_roles *events, const struct header *header,
		       const char *profile);
void event_roles_release(struct event_roles *events);

/* On a hybrid CPU, the profile consists of one event for each kind of core. */
bool event_roles_in_profile(const struct event_roles *events, const struct event *event);

#endif
