// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's own ratio, of the time running to the time enabled, does not serve for an event
 * that watches tasks. An fd for one CPU is enabled wherever its task runs, and before Linux 6.15 an
 * inherited one forgets that time when its task exits while the event is off the PMU. The
 * side-band event always runs, so its time on the same CPUs is what the other should have had.
 */
#include "base/array.h"
#include "record/perf/multiplex.h"

/* An attach starts the side-band event a little before the others. */
#define MIN_MISSED 0.05

struct times {
	uint64_t wanted_ns;
	uint64_t running_ns;
};

static bool takes_counter(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static uint32_t missed_ppm(struct times times)
{
	const double missed =
		times.wanted_ns ? 1 - (double)times.running_ns / (double)times.wanted_ns : 0;

	return missed < MIN_MISSED ? 0 : (uint32_t)(missed * PPM);
}

/* Returns a struct evsel_counts for each of the evlist's rings, summed over the event's open fds. */
static struct evsel_counts *counts_by_ring(const struct evlist *evlist, const struct evsel *evsel)
{
	const struct perf_mmap *first = array_at(struct perf_mmap, evlist->mmaps.rings, 0);
	struct evsel_counts *sums = g_new0(struct evsel_counts, evlist->mmaps.rings->len);

	array_for_each(const struct evsel_fd, entry, evsel->fds) {
		struct evsel_counts *sum = &sums[entry->ring - first], counts;

		evsel_read(entry->fd, &counts);
		sum->count++;
		sum->enabled_ns += counts.enabled_ns;
		sum->running_ns += counts.running_ns;
	}
	return sums;
}

/* A gate does not stop the side-band event, which leaves the lower bound of the time enabled. */
static struct times per_cpu_times(const struct evlist *evlist, const struct evsel *evsel,
				  const struct evsel_counts *sideband)
{
	g_autofree struct evsel_counts *own = counts_by_ring(evlist, evsel);
	const bool watches_cpus = evlist->target->kind == TARGET_CPUS;
	uint64_t most_enabled = 0;
	struct times times = {};
	unsigned int cpus = 0;

	for (unsigned int i = 0; i < evlist->mmaps.rings->len; i++) {
		if (!own[i].count)
			continue;
		cpus++;
		times.running_ns += own[i].running_ns;
		times.wanted_ns += watches_cpus ? own[i].enabled_ns : sideband[i].running_ns;
		most_enabled = MAX(most_enabled, own[i].enabled_ns);
	}
	if (evsel->was_switched && !watches_cpus)
		times.wanted_ns = cpus == evlist->target->online->len ? most_enabled : 0;
	return times;
}

/* The groups follow their threads to any CPU, and all members run or wait together. */
static struct times counter_times(const struct evlist *evlist, const struct evsel_counts *sideband)
{
	const struct evsel_counts leaders = counter_group_times(&evlist->counters);
	uint64_t on_cpu_ns = 0;

	for (unsigned int i = 0; i < evlist->mmaps.rings->len; i++)
		on_cpu_ns += sideband[i].running_ns;
	return (struct times){ MAX(on_cpu_ns, leaders.enabled_ns), leaders.running_ns };
}

static void measure_samplers(const struct evlist *evlist, const struct evsel_counts *sideband)
{
	for (unsigned int i = 0; i < evlist->sample_events->len; i++) {
		const struct evsel *evsel = g_ptr_array_index(evlist->sample_events, i);
		/* Those of --only-in are not in the list, and follow their threads to any CPU. */
		const bool is_per_cpu = g_ptr_array_find(evlist->evsels, evsel, NULL);

		if (takes_counter(&evsel->attr))
			header_event(evlist->drain.header, i)->missed_ppm =
				missed_ppm(is_per_cpu ? per_cpu_times(evlist, evsel, sideband) :
							(struct times){ evsel->enabled_ns,
									evsel->running_ns });
	}
}

static bool has_hardware(const struct header *header, bool among_counters)
{
	pointers_for_each(const struct event, event, header->events)
		if (!event->is_marker && takes_counter(&event->attr) &&
		    (!among_counters || event_is_counter(event)))
			return true;
	return false;
}

void multiplex_measure(const struct evlist *evlist)
{
	const struct header *header = evlist->drain.header;
	g_autofree struct evsel_counts *sideband = NULL;
	uint32_t missed;

	if (!evlist->sideband || !has_hardware(header, false))
		return;

	/* First, so that what the tasks do meanwhile cannot look like time that was missed. */
	sideband = counts_by_ring(evlist, evlist->sideband);
	measure_samplers(evlist, sideband);

	missed = has_hardware(header, true) ? missed_ppm(counter_times(evlist, sideband)) : 0;
	pointers_for_each(struct event, event, header->events)
		if (event_is_counter(event))
			event->missed_ppm = missed;
}
