// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "analysis/event_roles.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"

#define CACHE_MISS ((uint64_t)PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static bool same_modes(const struct event *a, const struct event *b)
{
	return a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_user == b->attr.exclude_user;
}

bool event_roles_in_profile(const struct event_roles *events, const struct event *event)
{
	const struct event *profile = events->profile;

	return event == profile ||
	       (profile && event->attr.type == PERF_TYPE_HARDWARE &&
		event->attr.config != profile->attr.config && same_modes(event, profile) &&
		attr_is_hardware(&profile->attr, event->attr.config & PERF_HW_EVENT_MASK));
}

/* Returns the name of the rate that two counters make, for g_free(), or NULL. */
static char *rate_name(const struct event *over, const struct event *under)
{
	if (!same_modes(over, under))
		return NULL;
	if (attr_is_hardware(&over->attr, PERF_COUNT_HW_INSTRUCTIONS) &&
	    attr_is_hardware(&under->attr, PERF_COUNT_HW_CPU_CYCLES))
		return g_strdup("IPC");

	if ((attr_is_hardware(&over->attr, PERF_COUNT_HW_CACHE_MISSES) &&
	     attr_is_hardware(&under->attr, PERF_COUNT_HW_CACHE_REFERENCES)) ||
	    (attr_is_hardware(&over->attr, PERF_COUNT_HW_BRANCH_MISSES) &&
	     attr_is_hardware(&under->attr, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)) ||
	    (over->attr.type == PERF_TYPE_HW_CACHE && under->attr.type == PERF_TYPE_HW_CACHE &&
	     over->attr.config == under->attr.config + CACHE_MISS))
		return g_strconcat(over->name, " rate", NULL);
	return NULL;
}

static void find_rates(struct event_roles *events)
{
	for (unsigned int over = 0; over < events->counter_count; over++) {
		char *name = NULL;
		unsigned int under = 0;

		for (; under < events->counter_count && !name; under++)
			name = rate_name(events->counters[over], events->counters[under]);
		if (name)
			events->rates[events->rate_count++] =
				(struct rate){ name, over, under - 1, strcmp(name, "IPC") != 0 };
	}
}

static bool takes_samples(const struct event *event)
{
	return !event->is_marker && !event_is_counter(event) &&
	       !attr_is_software(&event->attr, PERF_COUNT_SW_DUMMY);
}

static int profile_rank(const struct event *event, const char *wanted)
{
	if (!event || !takes_samples(event))
		return 0;
	if (!wanted)
		return attr_measures_time(&event->attr, event->name)   ? 3 :
		       attr_samples_off_cpu(&event->attr, event->name) ? 1 :
									 2;
	return !strcmp(event->name, wanted) ? 2 :
					      event_name_match(event->name, wanted) != NAME_DIFFERS;
}

static int refuse_profile(const struct header *header, const char *wanted)
{
	note("the recording has no samples of '%s'", wanted);
	pointers_for_each(const struct event, event, header->events) {
		g_autofree char *word = shell_quote_if_needed(event->name);

		if (takes_samples(event))
			suggest("--event %s", word);
	}
	return -ENOENT;
}

int event_roles_choose(struct event_roles *events, const struct header *header, const char *profile)
{
	bool markers_count = false;

	*events = (struct event_roles){};
	pointers_for_each(const struct event, event, header->events) {
		if (profile_rank(event, profile) > profile_rank(events->profile, profile))
			events->profile = event;
		markers_count |= event->is_marker && event->layout.counters_offset;
		events->has_wakeups |= event->is_wakeup;
		events->has_switches |= event->attr.context_switch;
		events->has_wait_stacks |= attr_samples_off_cpu(&event->attr, event->name);
	}
	pointers_for_each(const struct event, event, header->events)
		if (markers_count && event_is_counter(event) &&
		    events->counter_count < PERFMARK_COUNTERS_MAX)
			events->counters[events->counter_count++] = event;

	find_rates(events);
	events->has_stacks =
		events->profile && events->profile->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	return profile && !events->profile ? refuse_profile(header, profile) : 0;
}

void event_roles_release(struct event_roles *events)
{
	for (unsigned int i = 0; i < events->rate_count; i++)
		g_free(events->rates[i].name);
}
