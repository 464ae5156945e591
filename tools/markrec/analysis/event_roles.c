// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "analysis/event_roles.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"
#include "perfdata/reader.h"

#define CACHE_MISS ((uint64_t)PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static bool same_modes(const struct event *a, const struct event *b)
{
	return a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_user == b->attr.exclude_user;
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

/* Returns cycles:P for cpu_core/cycles/P, for g_free(); or NULL if the PMU is not a kind of core's. */
static char *name_without_core(const char *name)
{
	static const char *const prefixes[] = { "cpu_", "armv", "apple_" };
	g_auto(GStrv) parts = g_strsplit(name, "/", 3);

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && g_strv_length(parts) == 3; i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return g_strconcat(parts[1], *parts[2] ? ":" : "", parts[2], NULL);
	return NULL;
}

/* Whether two events count the same, on different kinds of core. */
static bool is_like(const struct event *a, const struct event *b)
{
	const bool is_generic =
		a->attr.type == PERF_TYPE_HARDWARE || a->attr.type == PERF_TYPE_HW_CACHE;
	g_autofree char *a_name = NULL, *b_name = NULL;

	if (!same_modes(a, b))
		return false;
	if (is_generic && a->attr.type == b->attr.type)
		return a->attr.config != b->attr.config &&
		       !((a->attr.config ^ b->attr.config) & PERF_HW_EVENT_MASK);
	a_name = name_without_core(a->name);
	b_name = name_without_core(b->name);
	return a_name && !g_strcmp0(a_name, b_name) && a->attr.type != b->attr.type;
}

static int profile_rank(const struct event *event, const char *wanted)
{
	g_autofree char *plain = NULL;

	if (!takes_samples(event))
		return 0;
	if (!wanted)
		return attr_measures_time(&event->attr, event->name)   ? 3 :
		       attr_samples_off_cpu(&event->attr, event->name) ? 1 :
									 2;
	if (!strcmp(event->name, wanted))
		return 2;
	plain = name_without_core(event->name);
	return event_name_match(event->name, wanted) != NAME_DIFFERS ||
	       (plain && event_name_match(plain, wanted) != NAME_DIFFERS);
}

/* Takes the first of the best events as the profile, if there is any. */
static void choose_among(struct event_roles *events, const GPtrArray *candidates,
			 const char *wanted)
{
	int best = 0;

	pointers_for_each(const struct event, event, candidates) {
		const int rank = profile_rank(event, wanted);

		events->profile = rank > best ? event : events->profile;
		best = MAX(best, rank);
	}
	if (!best)
		return;

	events->merged_count = 0;
	pointers_for_each(const struct event, event, candidates)
		if (events->merged_count < MAX_CORE_KINDS - 1 && event != events->profile &&
		    profile_rank(event, wanted) && is_like(event, events->profile))
			events->merged[++events->merged_count] = event;
	events->merged[0] = events->profile;
	events->merged_count++;
}

/* The events that markrec adds to explain waits are no stand-in for one that the user asked for. */
static bool may_stand_in(const struct header *header, const struct event *event, const char *wanted)
{
	return profile_rank(event, wanted) &&
	       (wanted || !header->by_markrec ||
		!(event->is_wakeup || attr_samples_off_cpu(&event->attr, event->name)));
}

/* Returns the set of events with samples. It is complete only if some of the profile's have none. */
static GHashTable *find_sampled(const struct event_roles *events, const struct infile *file)
{
	GHashTable *sampled = g_hash_table_new(NULL, NULL);
	struct reader *reader = reader_new(file);
	unsigned int missing = events->merged_count;
	struct record record;

	while (missing && reader_next(reader, &record) > 0)
		if (record.kind == RECORD_SAMPLE && g_hash_table_add(sampled, (void *)record.event))
			missing -= event_roles_in_profile(events, record.event);
	reader_free(reader);
	return sampled;
}

static void choose_sampled(struct event_roles *events, const struct infile *file,
			   const char *wanted)
{
	g_autoptr(GPtrArray) candidates = g_ptr_array_new();
	const struct event *first = events->profile;
	g_autoptr(GHashTable) sampled = NULL;
	bool has_choice = false;

	pointers_for_each(const struct event, event, file->header->events)
		has_choice |= event != first && may_stand_in(file->header, event, wanted);
	if (!has_choice)
		return;

	sampled = find_sampled(events, file);
	pointers_for_each(const struct event, event, file->header->events)
		if (g_hash_table_contains(sampled, event) &&
		    (event == first || may_stand_in(file->header, event, wanted)))
			g_ptr_array_add(candidates, (void *)event);
	choose_among(events, candidates, wanted);
	if (events->profile != first && !is_like(events->profile, first))
		note("%s has no samples of %s, so the profile is of %s", file->name, first->name,
		     events->profile->name);
}

static char *merged_name(const struct event_roles *events)
{
	GString *name = g_string_new(events->profile->name);

	for (unsigned int i = 1; i < events->merged_count; i++)
		if (strcmp(events->merged[i]->name, events->profile->name) != 0)
			g_string_append_printf(name, " and %s", events->merged[i]->name);
	return g_string_free(name, FALSE);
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

int event_roles_choose(struct event_roles *events, const struct infile *file, const char *profile)
{
	const struct header *header = file->header;
	bool markers_count = false;

	*events = (struct event_roles){};
	choose_among(events, header->events, profile);
	if (events->profile) {
		choose_sampled(events, file, profile);
		events->profile_name = merged_name(events);
	}
	pointers_for_each(const struct event, event, header->events) {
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
	g_free(events->profile_name);
}
