// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>

#include "array.h"
#include "capture/perf_events.h"
#include "capture/ring_budget.h"
#include "capture/sysfs.h"

void perf_events_init(struct perf_events *events)
{
	*events = (struct perf_events){ .polled = g_array_set_size(array_of(struct pollfd), 1) };
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_init(&events->channels[kind], kind, &events->target);
}

void perf_events_release(struct perf_events *events)
{
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_release(&events->channels[kind]);
	g_clear_pointer(&events->target.cpus, g_array_unref);
	g_array_unref(events->polled);
}

static int add_ring_owner(struct perf_events *events, enum channel_kind kind, const char *name,
			  struct perf_event_attr attr)
{
	struct source *source;
	const int err = source_open(&source, name, attr, &events->target);

	if (err)
		return source_explain(err, name, &attr);

	g_ptr_array_insert(events->channels[kind].sources, 0, source);
	array_for_each(const struct source_cpu, cpu, source->cpus) {
		const struct pollfd ring = { .fd = cpu->fd, .events = POLLIN };

		g_array_append_val(events->polled, ring);
	}
	return 0;
}

static void attr_track_tasks(struct perf_event_attr *attr)
{
	attr->task = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->mmap = 1;
	attr->mmap2 = 1;
}

int perf_events_open(struct perf_events *events, pid_t pid, const struct capture_options *options,
		     const struct perf_event_attr *markers)
{
	/* On an event of their own, so that every other event's count of lost records is of samples. */
	struct perf_event_attr tasks = source_dummy_attr();
	int err;

	events->target = (struct target){ .pid = pid, .cpus = cpus_online() };
	if (!events->target.cpus)
		return -ENOENT;

	attr_track_tasks(&tasks);
	/* Stock perf finds the call-frame information through them. */
	tasks.mmap_data = options->sampling.stack_copy != 0;
	tasks.context_switch = !options->sampling.no_switches;
	err = samplers_open(events->channels[CHANNEL_SAMPLES].sources, &options->sampling,
			    &events->target);
	if (!err)
		err = add_ring_owner(events, CHANNEL_SAMPLES, "perf events", tasks);
	if (!err && markers)
		err = add_ring_owner(events, CHANNEL_MARKERS, PERFMARK_PMU_NAME "/marker/",
				     *markers);
	return err ? err : ring_budget_map(events->channels, options);
}

static void add_ids(struct event *event, const struct channel *channel, unsigned int index)
{
	if (index < channel->sources->len)
		array_for_each(const struct source_cpu, cpu, channel_source(channel, index)->cpus)
			g_array_append_val(event->ids, cpu->id);
}

/* Samplers go first, since some viewers take the first event for the profile. */
struct event *perf_events_describe(const struct perf_events *events, struct perf_event_attr markers,
				   struct header *header)
{
	const struct channel *samples = &events->channels[CHANNEL_SAMPLES];
	struct event *marker_event;

	for (unsigned int i = 1; i < samples->sources->len; i++) {
		const struct source *source = channel_source(samples, i);

		add_ids(header_add_event(header, &source->attr, source->name), samples, i);
	}
	source_complete_attr(&markers);
	marker_event = header_add_marker_event(header, &markers);
	add_ids(marker_event, &events->channels[CHANNEL_MARKERS], 0);

	/* As in perf's own files, the first event has the tasks, and no report has an empty table. */
	attr_track_tasks(&header_event(header, 0)->attr);
	if (samples->sources->len)
		header_event(header, 0)->attr.context_switch =
			channel_source(samples, 0)->attr.context_switch;
	add_ids(header_event(header, 0), samples, 0);
	return marker_event;
}

void perf_events_wait(struct perf_events *events, int wake_fd, int timeout_ms)
{
	*array_at(struct pollfd, events->polled, 0) =
		(struct pollfd){ .fd = wake_fd, .events = POLLIN };
	poll(array_at(struct pollfd, events->polled, 0), events->polled->len, timeout_ms);

	/* A ring hangs up when its last task has gone, and would then end every wait. */
	array_for_each(struct pollfd, polled, events->polled)
		if (polled->revents & POLLHUP)
			polled->fd = -1;
}

void perf_events_drain(struct perf_events *events, const struct channel_output *output)
{
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_drain(&events->channels[kind], output);
}

bool perf_events_have_tasks(struct perf_events *events)
{
	perf_events_wait(events, -1, 0);
	array_for_each(const struct pollfd, polled, events->polled)
		if (polled->fd >= 0)
			return true;
	return false;
}

static struct tally tally_of(const struct source *source)
{
	return (struct tally){ source->name, source->written, source->lost };
}

static void add_up_samples(const struct channel *channel, struct capture_totals *totals)
{
	totals->throttles = channel->throttles;
	for (unsigned int i = 0; i < channel->sources->len; i++) {
		const struct tally tally = tally_of(channel_source(channel, i));

		if (i)
			g_array_append_val(totals->samplers, tally);
		else
			totals->task_records_lost = tally.lost;
		if (tally.lost)
			totals->sample_ring_size = channel->ring_size;
	}
}

static void add_up_markers(const struct channel *channel, struct capture_totals *totals)
{
	totals->markers = tally_of(channel_source(channel, 0));
	totals->markers_emitted = channel_source(channel, 0)->count;
	totals->marker_ring_size = totals->markers.lost ? channel->ring_size : 0;
}

int perf_events_finish(struct perf_events *events, const struct channel_output *output,
		       struct capture_totals *totals)
{
	int err = 0;

	for (int kind = 0; kind < CHANNEL_KINDS && !err; kind++)
		err = channel_finish(&events->channels[kind], output);

	add_up_samples(&events->channels[CHANNEL_SAMPLES], totals);
	if (events->channels[CHANNEL_MARKERS].sources->len)
		add_up_markers(&events->channels[CHANNEL_MARKERS], totals);
	return err;
}
