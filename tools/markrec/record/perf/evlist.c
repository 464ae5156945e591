// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "record/perf/evlist.h"
#include "record/perf/ring_budget.h"

void perf_events_init(struct perf_events *events, const struct target *target,
		      struct intake *intake)
{
	*events = (struct perf_events){
		.target = target,
		.intake = intake,
		.samplers = g_ptr_array_new_with_free_func(source_free),
		.sources = g_ptr_array_new(),
	};
	counters_init(&events->counters);
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_init(&events->channels[kind]);
}

void perf_events_release(struct perf_events *events)
{
	pointers_for_each(struct source, source, events->sources)
		if (source->role != SOURCE_SAMPLER)
			source_free(source);
	g_ptr_array_unref(events->sources);
	g_ptr_array_unref(events->samplers);
	counters_release(&events->counters);
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_release(&events->channels[kind]);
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
static struct source *add_source(struct perf_events *events, struct source *source)
{
	const enum target_kind kind = events->target->kind;

	source->attr.inherit = kind == TARGET_COMMAND || kind == TARGET_PROCESSES;
	source->attr.enable_on_exec = kind == TARGET_COMMAND && source->enabled;
	g_ptr_array_add(events->sources, source);
	return source;
}

/* On events of their own, which no gate stops, and whose lost records are not samples. */
static void add_tasks(struct perf_events *events, const struct sampling *sampling)
{
	struct perf_event_attr tasks = perf_dummy_attr(), switches = tasks;

	attr_track_tasks(&tasks);
	/* Stock perf finds the call-frame information through them. */
	tasks.mmap_data = sampling->stack_copy != 0;
	tasks.context_switch = !sampling->no_switches && events->target->kind != TARGET_CPUS;
	events->tasks = add_source(events, source_new(SOURCE_TASKS, "perf events", tasks));

	switches.context_switch = 1;
	if (!sampling->no_switches && !tasks.context_switch)
		add_source(events, source_new(SOURCE_SWITCHES, "perf events", switches));
}

int perf_events_prepare(struct perf_events *events, const struct capture_options *options,
			const struct perf_event_attr *markers)
{
	int err = channel_open(&events->channels[CHANNEL_SAMPLES], CHANNEL_SAMPLES, events->target);

	if (!err && markers)
		err = channel_open(&events->channels[CHANNEL_MARKERS], CHANNEL_MARKERS,
				   events->target);
	if (!err)
		err = samplers_choose(events->samplers, &options->sampling, events->target);
	if (err)
		return err;

	add_tasks(events, &options->sampling);
	pointers_for_each(struct source, sampler, events->samplers) {
		sampler->enabled = !options->starts_disabled;
		if (!options->sampling.by_thread)
			add_source(events, sampler);
	}
	if (markers)
		events->markers = add_source(
			events, source_new(SOURCE_MARKERS, PERFMARK_PMU_NAME "/marker/", *markers));
	return ring_budget_map(events->channels, options);
}

/* Samplers go first, since some viewers take the first event for the profile. */
void perf_events_describe(const struct perf_events *events, struct perf_event_attr markers,
			  struct header *header)
{
	const uint64_t marker_id = MARKER_FILE_ID;
	struct event *first;
	uint64_t id = 0;

	pointers_for_each(struct source, sampler, events->samplers) {
		struct event *event = header_add_event(header, &sampler->attr, sampler->name);

		event->format = header_intern_format(header, sampler->format);
		sampler->file_id = ++id;
		g_array_append_val(event->ids, sampler->file_id);
	}
	source_complete_attr(&markers);
	markers.inherit = !events->tasks || events->tasks->attr.inherit;
	g_array_append_val(header_add_marker_event(header, &markers)->ids, marker_id);
	counters_describe(&events->counters, header);

	/* As in perf's own files, the first event has the tasks, and no report has an empty table. */
	first = header_event(header, 0);
	attr_track_tasks(&first->attr);
	pointers_for_each(struct source, source, events->sources) {
		first->attr.context_switch |= source->attr.context_switch;
		if (source->role == SOURCE_MARKERS)
			source->file_id = marker_id;
		else if (source->role != SOURCE_SAMPLER)
			source->file_id = *array_at(uint64_t, first->ids, 0);
	}
}

static int open_on_ring(struct perf_events *events, struct source *source, struct scope scope,
			struct perf_ring *ring)
{
	const int fd = source_open_on(source, events->target, scope, ring->cpu);
	const int err = fd < 0 ? fd : intake_add(events->intake, source, fd, ring);

	if (!err && source->enabled && !source->attr.enable_on_exec)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	return err == -EXDEV ? 0 : err;
}

int perf_events_open_source(struct perf_events *events, struct source *source, struct scope scope)
{
	const enum channel_kind kind =
		source->role == SOURCE_MARKERS ? CHANNEL_MARKERS : CHANNEL_SAMPLES;
	/* A task may map its code on another CPU, or before it joins the cgroup. */
	const bool everywhere = source->role == SOURCE_TASKS && events->target->kind == TARGET_CPUS;

	array_for_each(struct perf_ring, ring, events->channels[kind].rings) {
		int err = 0;

		if (everywhere || target_has_cpu(events->target, ring->cpu))
			err = open_on_ring(events, source, everywhere ? SCOPE_ALL_TASKS : scope,
					   ring);
		/* From a hardware PMU, it may also mean that the event is beyond it. */
		if (err == -ENODEV &&
		    (source->role != SOURCE_SAMPLER || source->attr.type == PERF_TYPE_SOFTWARE))
			return perf_open_explain_offline(ring->cpu);
		if (err)
			return err == -ESRCH ? err :
					       perf_open_explain(err, source->name, &source->attr);
	}
	return 0;
}

int perf_events_open(struct perf_events *events, struct scope scope)
{
	pointers_for_each(struct source, source, events->sources) {
		const int err = perf_events_open_source(events, source, scope);

		if (err)
			return err;
	}
	return counters_open(&events->counters, scope.pid, events->target->kind);
}

void perf_events_add_waits(struct perf_events *events, struct waits *waits)
{
	if (events->took_wakeup)
		waits_limit(waits, 0);
	events->took_wakeup = false;
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		array_for_each(const struct perf_ring, ring, events->channels[kind].rings)
			waits_add(waits, ring->fd);
}

void perf_events_drain(struct perf_events *events)
{
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		array_for_each(struct perf_ring, ring, events->channels[kind].rings)
			intake_drain(events->intake, ring);
	if (events->intake->duplicates)
		duplicates_end_pass(events->intake->duplicates);
}

/* An event hangs up when its task has gone, and all that inherited it. */
bool perf_events_have_tasks(struct perf_events *events)
{
	const GArray *handles = events->tasks->handles;

	for (; events->hung_up < handles->len; events->hung_up++) {
		const int fd = array_at(struct handle, handles, events->hung_up)->fd;
		struct pollfd task = { .fd = fd, .events = POLLIN };

		poll(&task, 1, 0);
		events->took_wakeup |= task.revents & POLLIN;
		if (!(task.revents & POLLHUP))
			return true;
	}
	return false;
}

/* As perf does, it also writes each event's total, which "perf report --stats" shows. */
static struct tally tally_up(const struct perf_events *events, const struct source *source)
{
	if (source->lost)
		writer_add(events->intake->writer, PERF_RECORD_LOST_SAMPLES, 0, &source->lost,
			   sizeof(source->lost),
			   &(struct record_trailer){ .time = clock_perf_now(),
						     .id = source->file_id });
	return (struct tally){ source->name, source->written, source->lost, source->running_ns };
}

static void add_up(const struct perf_events *events, struct capture_totals *totals)
{
	uint64_t lost = 0;

	totals->throttles = events->intake->throttles;
	pointers_for_each(struct source, source, events->sources)
		if (source->role == SOURCE_TASKS || source->role == SOURCE_SWITCHES)
			totals->task_records_lost += source->lost;
	pointers_for_each(struct source, sampler, events->samplers) {
		const struct tally tally = tally_up(events, sampler);

		g_array_append_val(totals->samplers, tally);
	}
	array_for_each(const struct perf_ring, ring, events->channels[CHANNEL_SAMPLES].rings)
		lost += ring->lost;
	if (lost)
		totals->sample_ring_size = events->channels[CHANNEL_SAMPLES].ring_size;
	if (!events->markers)
		return;

	totals->markers = tally_up(events, events->markers);
	totals->markers_emitted = events->markers->count - events->markers->left_out;
	if (totals->markers.lost)
		totals->marker_ring_size = events->channels[CHANNEL_MARKERS].ring_size;
}

static void note_stopped_cpus(const struct perf_events *events)
{
	array_for_each(const struct handle, handle, events->tasks->handles)
		if (target_has_cpu(events->target, handle->ring->cpu) && handle_has_stopped(handle))
			note("CPU %d went offline, and the recording has nothing from it since",
			     handle->ring->cpu);
}

static uint64_t markers_counted(const struct perf_events *events)
{
	return events->markers ? source_count(events->markers) : 0;
}

/* A task that is born meanwhile can inherit an enabled event, and so it may take another turn. */
static void stop_and_drain(struct perf_events *events)
{
	uint64_t before, after = markers_counted(events);

	do {
		before = after;
		pointers_for_each(struct source, source, events->sources)
			source_switch(source, false);
		perf_events_drain(events);
		after = markers_counted(events);
	} while (after != before);
}

int perf_events_finish(struct perf_events *events, struct capture_totals *totals)
{
	int err = 0;

	if (events->tasks && events->target->kind == TARGET_CPUS)
		note_stopped_cpus(events);
	stop_and_drain(events);
	pointers_for_each(struct source, source, events->sources)
		if (source_close(source, NULL))
			err = -EIO;

	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		array_for_each(struct perf_ring, ring, events->channels[kind].rings)
			intake_settle(events->intake, ring);
	add_up(events, totals);
	return err;
}
