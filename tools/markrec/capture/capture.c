// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "array.h"
#include "capture/capture.h"
#include "capture/mappings.h"
#include "capture/pmu.h"
#include "capture/ring_budget.h"
#include "capture/sysfs.h"
#include "clock.h"
#include "diagnostic.h"

#define POLL_MS 50

/*
 * Readers hold two rounds in memory, and put a record in order if it is less than one round late.
 * Only a CPU that stalls between stamping a record and publishing it makes one late.
 */
#define ROUND_NS (200 * NSEC_PER_MSEC)
#define ROUND_BYTES (8 << 20)

struct capture {
	struct target target;
	struct channel channels[CHANNEL_KINDS];
	GArray *polled; /* struct pollfd: the caller's, then the rings' */
	struct header *header;
	struct writer *writer;
	uint64_t round_start;
	uint64_t round_offset;
	unsigned int empty_rounds;
	struct capture_totals totals;
};

static int add_source(struct channel *channel, const char *name, struct perf_event_attr attr)
{
	struct source *source;
	int err;

	/* Neither tasks nor markers need the privilege to watch the kernel. */
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	attr.sample_period = 1;
	err = source_open(&source, name, attr, channel->target);
	if (err)
		return source_explain(err, name, &attr);

	g_ptr_array_insert(channel->sources, 0, source);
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

/* On an event of their own, so that every other event's count of lost records is of samples. */
static int open_tasks(struct channel *channel)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };

	attr_track_tasks(&attr);
	return add_source(channel, "perf events", attr);
}

static int open_markers(struct channel *channel, bool stacks)
{
	struct perf_event_attr attr = {
		.config = PERFMARK_EVENT_MARKER,
		.sample_type = PERF_SAMPLE_RAW | (stacks ? PERF_SAMPLE_CALLCHAIN : 0),
	};

	if (!pmu_type(PERFMARK_PMU_NAME, &attr.type)) {
		note("cannot record markers: the perfmark module is not loaded");
		suggest("sudo insmod perfmark.ko (or, once installed, sudo modprobe perfmark)");
		return -ENODEV;
	}
	if (access(PERFMARK_DEVICE, R_OK | W_OK)) {
		note("cannot record markers: the program could not open " PERFMARK_DEVICE ": %m");
		suggest("sudo chmod 666 " PERFMARK_DEVICE
			", or for a container --device " PERFMARK_DEVICE);
		return -errno;
	}
	return add_source(channel, PERFMARK_PMU_NAME "/marker/", attr);
}

static void add_ids(struct event *event, const struct source *source)
{
	array_for_each(const struct source_cpu, cpu, source->cpus)
		g_array_append_val(event->ids, cpu->id);
}

/* Samplers go first, since some viewers take the first event for the profile. */
static void describe_events(const struct capture *capture)
{
	const struct channel *samples = &capture->channels[CHANNEL_SAMPLES];
	const struct source *markers = channel_source(&capture->channels[CHANNEL_MARKERS], 0);
	struct event *first;

	for (unsigned int i = 1; i < samples->sources->len; i++) {
		const struct source *source = channel_source(samples, i);

		add_ids(header_add_event(capture->header, &source->attr, source->name), source);
	}
	add_ids(header_add_marker_event(capture->header, &markers->attr), markers);

	/* As in perf's own files, the first event has the tasks, and no report has an empty table. */
	first = header_event(capture->header, 0);
	attr_track_tasks(&first->attr);
	add_ids(first, channel_source(samples, 0));
}

static void poll_rings(struct capture *capture, const struct channel *channel)
{
	array_for_each(const struct source_cpu, cpu, channel_source(channel, 0)->cpus) {
		const struct pollfd ring = { .fd = cpu->fd, .events = POLLIN };

		g_array_append_val(capture->polled, ring);
	}
}

int capture_open(struct capture **result, const struct capture_options *options, pid_t pid,
		 struct header *header)
{
	struct capture *capture = g_new0(struct capture, 1);
	struct channel *channels = capture->channels;
	int err;

	*result = capture;
	capture->header = header;
	capture->target = (struct target){ .pid = pid, .cpus = cpus_online() };
	capture->polled = g_array_set_size(array_of(struct pollfd), 1);
	capture->totals.samplers = array_of(struct tally);
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_init(&channels[kind], kind, &capture->target);
	if (!capture->target.cpus)
		return -ENOENT;

	err = samplers_open(channels[CHANNEL_SAMPLES].sources, &options->sampling,
			    &capture->target);
	if (!err)
		err = open_tasks(&channels[CHANNEL_SAMPLES]);
	if (!err)
		err = open_markers(&channels[CHANNEL_MARKERS], options->sampling.stacks);
	if (!err)
		err = ring_budget_map(channels, options->perf_ring_size,
				      &capture->totals.perf_ring_size);
	if (err)
		return err;

	describe_events(capture);
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		poll_rings(capture, &channels[kind]);
	return 0;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;

	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_release(&capture->channels[kind]);
	if (capture->target.cpus)
		g_array_unref(capture->target.cpus);
	g_array_unref(capture->polled);
	g_array_unref(capture->totals.samplers);
	g_free(capture);
}

/* Samples start inside exec(), just before the kernel records the program's name. */
static void write_first_name(const struct capture *capture)
{
	const uint32_t pid = (uint32_t)capture->target.pid;
	const struct {
		uint32_t pid, tid;
		char comm[16];
	} body = { pid, pid, "markrec-exec" };

	writer_add(capture->writer, PERF_RECORD_COMM, 0, &body, sizeof(body),
		   &(struct record_trailer){});
}

void capture_begin(struct capture *capture, struct writer *writer)
{
	bool samples_kernel = false;

	capture->writer = writer;
	capture->round_start = clock_read(CLOCK_MONOTONIC);
	for (unsigned int i = 0; i < capture->header->events->len; i++)
		samples_kernel |= !header_event(capture->header, i)->attr.exclude_kernel;

	write_first_name(capture);
	mappings_note_kernel(capture->header);
	if (samples_kernel)
		mappings_write_kernel(writer);
}

static int end_round_if_due(struct capture *capture)
{
	const uint64_t size = writer_data(capture->writer).size - capture->round_offset;
	const uint64_t now = clock_read(CLOCK_MONOTONIC);
	int err;

	if (now - capture->round_start < ROUND_NS && size < ROUND_BYTES)
		return 0;

	/* One empty round releases the last records to a live reader. More would only fill the file. */
	capture->round_start = now;
	capture->empty_rounds = size ? 0 : capture->empty_rounds + 1;
	if (capture->empty_rounds > 1)
		return 0;

	writer_end_round(capture->writer);
	err = writer_flush(capture->writer);
	capture->round_offset = writer_data(capture->writer).size;
	return err;
}

static void wait_for_records(struct capture *capture, int wake_fd, int timeout_ms)
{
	*array_at(struct pollfd, capture->polled, 0) =
		(struct pollfd){ .fd = wake_fd, .events = POLLIN };
	poll(array_at(struct pollfd, capture->polled, 0), capture->polled->len, timeout_ms);

	/* A ring hangs up when its last task has gone, and would then end every wait. */
	array_for_each(struct pollfd, polled, capture->polled)
		if (polled->revents & POLLHUP)
			polled->fd = -1;
}

int capture_poll(struct capture *capture, int wake_fd)
{
	int err;

	wait_for_records(capture, wake_fd, POLL_MS);
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		channel_drain(&capture->channels[kind], capture->writer, capture->header);

	err = writer_flush(capture->writer);
	return err ? err : end_round_if_due(capture);
}

bool capture_has_tasks(struct capture *capture)
{
	wait_for_records(capture, -1, 0);
	array_for_each(const struct pollfd, polled, capture->polled)
		if (polled->fd >= 0)
			return true;
	return false;
}

static struct tally tally_of(const struct source *source)
{
	return (struct tally){ source->name, source->written, source->lost };
}

static void add_up(struct capture *capture)
{
	const struct channel *samples = &capture->channels[CHANNEL_SAMPLES];
	const struct source *markers = channel_source(&capture->channels[CHANNEL_MARKERS], 0);
	struct capture_totals *totals = &capture->totals;

	totals->markers = tally_of(markers);
	totals->markers_emitted = markers->count;
	totals->task_records_lost = channel_source(samples, 0)->lost;
	totals->throttles = samples->throttles;
	for (unsigned int i = 1; i < samples->sources->len; i++) {
		const struct tally tally = tally_of(channel_source(samples, i));

		g_array_append_val(totals->samplers, tally);
	}
}

int capture_finish(struct capture *capture)
{
	int err = 0;

	for (int kind = 0; kind < CHANNEL_KINDS && !err; kind++)
		err = channel_finish(&capture->channels[kind], capture->writer, capture->header);

	add_up(capture);
	writer_end_round(capture->writer);
	return err ? err : writer_flush(capture->writer);
}

const struct capture_totals *capture_totals(const struct capture *capture)
{
	return &capture->totals;
}
