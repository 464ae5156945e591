/* SPDX-License-Identifier: GPL-2.0 */
/* The role of each of a recording's events in a report: the profile, a counter, or neither. */
#ifndef MARKREC_ANALYSIS_EVENT_ROLES_H
#define MARKREC_ANALYSIS_EVENT_ROLES_H

#include "perfdata/infile.h"

/* Intel has three, and a phone may have four. */
#define MAX_CORE_KINDS 8

/* One counter over another, such as instructions over cycles. */
struct rate {
	char *name;
	unsigned int over;
	unsigned int under;
	bool is_share;
};

struct event_roles {
	const struct event *profile; /* NULL if nothing was sampled */
	/* The profile and its like on a hybrid CPU's other kinds of core, as far as they have samples. */
	const struct event *merged[MAX_CORE_KINDS];
	unsigned int merged_count;
	char *profile_name; /* of all of those */
	const struct event *counters[PERFMARK_COUNTERS_MAX];
	unsigned int counter_count;
	struct rate rates[PERFMARK_COUNTERS_MAX];
	unsigned int rate_count;
	bool has_switches;
	bool has_stacks;
	bool has_wait_stacks;
	bool has_wakeups;
};

/*
 * The profile is the event with that name; with NULL, the first that measures time, if any. Where
 * there is a choice, this reads the file for as long as it takes to see which events have samples.
 */
int event_roles_choose(struct event_roles *events, const struct infile *file, const char *profile);
void event_roles_release(struct event_roles *events);

static inline bool event_roles_in_profile(const struct event_roles *events,
					  const struct event *event)
{
	for (unsigned int i = 0; i < events->merged_count; i++)
		if (events->merged[i] == event)
			return true;
	return false;
}

#endif
