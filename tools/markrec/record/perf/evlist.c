// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "perfdata/tracing_data.h"
#include "record/perf/evlist.h"
#include "record/perf/sample_events.h"

void evlist_init(struct evlist *evlist, const struct target *target, struct header *header)
{
	*evlist = (struct evlist){
		.target = target,
		.sample_events = g_ptr_array_new_with_free_func(evsel_free),
		.marker_events = g_ptr_array_new_with_free_func(evsel_free),
		.evsels = g_ptr_array_new(),
		.mmaps.rings = array_of(struct perf_mmap),
	};
	drain_init(&evlist->drain, header);
	counter_group_init(&evlist->counters);
}

void evlist_release(struct evlist *evlist)
{
	pointers_for_each(struct evsel, evsel, evlist->evsels)
		if (evsel->role == EVSEL_SIDEBAND || evsel->role == EVSEL_SWITCHES)
			evsel_free(evsel);
	g_ptr_array_unref(evlist->evsels);
	g_ptr_array_unref(evlist->sample_events);
	g_ptr_array_unref(evlist->marker_events);
	wakeups_release(&evlist->wakeups);
	counter_group_release(&evlist->counters);
	mmaps_release(&evlist->mmaps);
	drain_release(&evlist->drain);
}

static void attr_track_tasks(struct perf_event_attr *attr)
{
	attr->task = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->mmap = 1;
	attr->mmap2 = 1;
}

/* As in perf, -t means that thread and no other. */
static struct evsel *add_evsel(struct evlist *evlist, struct evsel *evsel)
{
	const enum target_kind kind = evsel->on_all_tasks ? TARGET_CPUS : evlist->target->kind;

	evsel->attr.inherit = kind == TARGET_COMMAND || kind == TARGET_PROCESSES;
	evsel->attr.enable_on_exec = kind == TARGET_COMMAND && evsel->enabled;
	g_ptr_array_add(evlist->evsels, evsel);
	return evsel;
}

/* Side-band records have their own events, so no gate stops them and no loss counts as samples. */
static void add_sideband(struct evlist *evlist, const struct sampling *sampling)
{
	struct perf_event_attr tasks = perf_dummy_attr(), switches = tasks;

	attr_track_tasks(&tasks);
	/* Kernels before 5.12 refuse it, and the recorder then reads every build id itself. */
	tasks.build_id = 1;
	tasks.build_id = perf_open_try(tasks, SCOPE_SELF, -1) != -EINVAL;
	/* Stock perf finds the call-frame information through the data mappings. */
	tasks.mmap_data = sampling->stack_copy != 0;
	tasks.context_switch = !sampling->no_switches && evlist->target->kind != TARGET_CPUS;
	evlist->sideband = add_evsel(evlist, evsel_new(EVSEL_SIDEBAND, "perf events", tasks));
	/* A task may map its code on another CPU, or before it joins the cgroup. */
	evlist->sideband->on_all_tasks = evlist->target->kind == TARGET_CPUS;

	switches.context_switch = 1;
	if (!sampling->no_switches && !tasks.context_switch)
		add_evsel(evlist, evsel_new(EVSEL_SWITCHES, "perf events", switches));
}

struct evsel *evlist_add_markers(struct evlist *evlist, const char *name,
				 struct perf_event_attr attr, struct marker_source *source)
{
	struct evsel *evsel = evsel_new(EVSEL_MARKERS, name, attr);

	evsel->source = source;
	if (source->ops->see_loss)
		evlist->loss_watcher = source;
	g_ptr_array_add(evlist->marker_events, evsel);
	return evsel;
}

int evlist_prepare(struct evlist *evlist, const struct record_options *options)
{
	int err = mmaps_open(&evlist->mmaps, evlist->target->online, evlist->marker_events->len);

	/* A hit that is lost unnoticed would pair the wrong entry and exit. */
	if (!err && evlist->loss_watcher && !perf_counts_losses())
		err = fail(-ENOSYS,
			   "--span and --mark need Linux 6.0 or later, which counts lost hits");
	if (!err)
		err = sample_events_choose(evlist->sample_events, &options->sampling,
					   evlist->target);
	if (!err)
		err = wakeups_choose(&evlist->wakeups, evlist->sample_events, options,
				     evlist->target);
	if (err)
		return err;

	if (!options->no_buildid_cache)
		mapped_files_use_cache(evlist->drain.files, options->sampling.stack_copy);
	add_sideband(evlist, &options->sampling);
	pointers_for_each(struct evsel, evsel, evlist->sample_events) {
		evsel->enabled = !options->starts_disabled;
		evsel->was_switched = options->starts_disabled;
		if (!options->sampling.by_thread)
			add_evsel(evlist, evsel);
	}
	pointers_for_each(struct evsel, evsel, evlist->marker_events)
		add_evsel(evlist, evsel);
	if (evlist->wakeups.evsel)
		add_evsel(evlist, evlist->wakeups.evsel);
	evlist->mmaps.has_wakeups = evlist->wakeups.evsel;
	return mmaps_map(&evlist->mmaps, options);
}

static struct event *describe_evsel(struct evsel *evsel, uint64_t id, struct header *header)
{
	struct event *event = header_add_event(header, &evsel->attr, evsel->name);

	if (evsel->packs_stack) {
		event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
		event->attr.exclude_callchain_user = 0;
	}
	event_set_format(header, event, evsel->format);
	evsel->file_id = id;
	g_array_append_val(event->ids, id);
	return event;
}

static void describe_wakeups(struct evlist *evlist, uint64_t id, struct header *header)
{
	struct evsel *evsel = evlist->wakeups.evsel;
	struct event *event = evsel ? describe_evsel(evsel, id, header) : NULL;

	/* perf report warns of a file that has an event of the kernel's, and does not map it. */
	if (event) {
		event->attr.exclude_kernel = 1;
		pointers_for_each(const struct evsel, other, evlist->sample_events)
			event->attr.exclude_kernel &= other->attr.exclude_kernel;
	}

	header->sees_all_wakeups = evlist->wakeups.sees_all;
	if (event && event->is_wakeup && !target_is_whole_machine(evlist->target))
		drain_filter_wakeups(&evlist->drain, evsel, event);
}

/* Sampling events go first, since some viewers take the first event for the profile. */
void evlist_describe(struct evlist *evlist, struct perf_event_attr markers, struct header *header)
{
	const uint64_t marker_id = MARKER_FILE_ID;
	struct event *first;
	uint64_t id = 0;

	pointers_for_each(struct evsel, evsel, evlist->sample_events)
		describe_evsel(evsel, ++id, header);
	mmap_complete_attr(&markers);
	markers.inherit = !evlist->sideband || evlist->sideband->attr.inherit;
	g_array_append_val(header_add_marker_event(header, &markers)->ids, marker_id);
	counter_group_describe(&evlist->counters, header);
	describe_wakeups(evlist, ++id, header);

	/* As in perf's files, the first event has the side-band records, so no table is empty. */
	first = header_event(header, 0);
	attr_track_tasks(&first->attr);
	first->attr.build_id = 1;
	pointers_for_each(struct evsel, evsel, evlist->evsels) {
		first->attr.context_switch |= evsel->attr.context_switch;
		if (evsel->role == EVSEL_MARKERS)
			evsel->file_id = marker_id;
		else if (!evsel->file_id)
			evsel->file_id = *array_at(uint64_t, first->ids, 0);
	}
}

static int open_on_ring(struct evlist *evlist, struct evsel *evsel, struct scope scope,
			struct perf_mmap *ring)
{
	const int fd = evsel_open_on(evsel, evlist->target, scope, ring->cpu);
	const int err = fd < 0 ? fd : drain_add_fd(&evlist->drain, evsel, fd, ring);

	if (!err && evsel->enabled && !evsel->attr.enable_on_exec)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	return err == -EXDEV ? 0 : err;
}

int evlist_open_evsel(struct evlist *evlist, struct evsel *evsel, struct scope scope)
{
	const enum mmap_kind kind = evsel->role == EVSEL_MARKERS ? MMAP_MARKERS : MMAP_SAMPLES;
	const bool everywhere = evsel->on_all_tasks;

	if (everywhere && evsel->fds->len)
		return 0;
	array_for_each(struct perf_mmap, ring, evlist->mmaps.rings) {
		int err = 0;

		if (ring->kind == kind && (everywhere || target_has_cpu(evlist->target, ring->cpu)))
			err = open_on_ring(evlist, evsel, everywhere ? SCOPE_ALL_TASKS : scope,
					   ring);
		/* From a hardware PMU, ENODEV may also mean that the event is unsupported. */
		if (err == -ENODEV &&
		    (evsel->role != EVSEL_SAMPLING || evsel->attr.type == PERF_TYPE_SOFTWARE))
			return perf_open_explain_offline(ring->cpu);
		if (err)
			return err == -ESRCH ? err :
					       perf_open_explain(err, evsel->name, &evsel->attr);
	}
	return 0;
}

int evlist_open(struct evlist *evlist, struct scope scope)
{
	pointers_for_each(struct evsel, evsel, evlist->evsels) {
		const int err = evlist_open_evsel(evlist, evsel, scope);

		if (err)
			return err;
	}
	return counter_group_open(&evlist->counters, scope.pid, evlist->target->kind);
}

void evlist_add_fds(struct evlist *evlist, struct poll_set *polls)
{
	if (evlist->took_wakeup)
		poll_set_limit(polls, 0);
	evlist->took_wakeup = false;
	array_for_each(const struct perf_mmap, ring, evlist->mmaps.rings)
		poll_set_add(polls, ring->fd);
}

/* A ring reports a loss only with its next record, and by then the thread may be on another CPU. */
static void look_for_loss(const struct evlist *evlist, struct perf_mmap *ring)
{
	struct marker_source *source = evlist->loss_watcher;
	uint64_t lost = 0;

	pointers_for_each(struct evsel, evsel, evlist->marker_events)
		lost += evsel_lost_in(evsel, ring);
	if (lost > ring->known_lost)
		source->ops->see_loss(source, ring->gap_start ?: ring->last_sample,
				      clock_perf_now());
	ring->known_lost = lost;
	ring->gap_start = 0;
}

void evlist_drain(struct evlist *evlist)
{
	const uint64_t began = clock_perf_now();

	array_for_each(struct perf_mmap, ring, evlist->mmaps.rings) {
		drain_ring(&evlist->drain, ring);
		if (evlist->loss_watcher && ring->kind == MMAP_MARKERS && ring->was_nearly_full)
			look_for_loss(evlist, ring);
	}
	drain_end_pass(&evlist->drain, began);
}

/* An event hangs up when its task has gone, and so has every task that inherited the event. */
bool evlist_has_tasks(struct evlist *evlist)
{
	const GArray *fds = evlist->sideband->fds;

	for (; evlist->hung_up < fds->len; evlist->hung_up++) {
		const int fd = array_at(struct evsel_fd, fds, evlist->hung_up)->fd;
		struct pollfd task = { .fd = fd, .events = POLLIN };

		poll(&task, 1, 0);
		evlist->took_wakeup |= task.revents & POLLIN;
		if (!(task.revents & POLLHUP))
			return true;
	}
	return false;
}

static struct event_totals totals_of(const struct evsel *evsel)
{
	return (struct event_totals){ evsel->name, evsel->file_id, evsel->written, evsel->lost,
				      evsel->running_ns };
}

static void add_up(const struct evlist *evlist, struct record_totals *totals)
{
	totals->throttles = evlist->drain.throttles;
	pointers_for_each(struct evsel, evsel, evlist->evsels)
		if (evsel->role == EVSEL_SIDEBAND || evsel->role == EVSEL_SWITCHES)
			totals->sideband_lost += evsel->lost;
	pointers_for_each(struct evsel, evsel, evlist->sample_events) {
		const struct event_totals row = totals_of(evsel);

		g_array_append_val(totals->sample_events, row);
	}
	if (evlist->wakeups.evsel)
		totals->wakeups = totals_of(evlist->wakeups.evsel);
	totals->lacks_event_losses = evlist->sideband && !perf_counts_losses();
	array_for_each(const struct perf_mmap, ring, evlist->mmaps.rings) {
		if (ring->kind == MMAP_SAMPLES && (ring->lost || ring->reported_lost))
			totals->sample_ring_size = ring->size;
		totals->reported_lost += ring->reported_lost;
	}
}

static void note_stopped_cpus(const struct evlist *evlist)
{
	array_for_each(const struct evsel_fd, entry, evlist->sideband->fds)
		if (target_has_cpu(evlist->target, entry->ring->cpu) && evsel_fd_has_stopped(entry))
			note("CPU %d went offline, and the recording has nothing from it since",
			     entry->ring->cpu);
}

static uint64_t markers_counted(const struct evlist *evlist)
{
	uint64_t count = 0;

	pointers_for_each(struct evsel, evsel, evlist->marker_events)
		count += evsel_count(evsel);
	return count;
}

/* A task that is forked meanwhile can inherit an enabled event, so repeat until no marker comes. */
static void stop_and_drain(struct evlist *evlist)
{
	uint64_t before, after = markers_counted(evlist);

	do {
		before = after;
		pointers_for_each(struct evsel, evsel, evlist->evsels)
			evsel_switch(evsel, false);
		evlist_drain(evlist);
		after = markers_counted(evlist);
	} while (after != before);
	drain_end_pass(&evlist->drain, UINT64_MAX);
}

int evlist_finish(struct evlist *evlist, struct record_totals *totals)
{
	int err = 0;

	if (evlist->sideband && evlist->target->kind == TARGET_CPUS)
		note_stopped_cpus(evlist);
	stop_and_drain(evlist);
	pointers_for_each(struct evsel, evsel, evlist->evsels)
		if (evsel_close(evsel, NULL))
			err = -EIO;

	array_for_each(struct perf_mmap, ring, evlist->mmaps.rings)
		drain_finish_ring(&evlist->drain, ring);
	add_up(evlist, totals);
	return err;
}
