// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "array.h"
#include "capture/counters.h"
#include "capture/mappings.h"
#include "capture/perf_events.h"
#include "capture/pmu.h"
#include "capture/ring_transport.h"
#include "capture/rounds.h"
#include "diagnostic.h"
#include "ring_protocol.h"

/* perf's rings wake us when they are half full. This only keeps the file up to date. */
#define POLL_MS 50

/* The kernel counts its ids up from 1. */
#define RING_MARKER_ID (UINT64_C(1) << 62)

struct capture {
	const struct capture_options *options;
	struct transport_choice choice;
	struct perf_events perf;
	struct counters counters;
	pid_t pid;
	struct channel_output output;
	struct rounds rounds;
	struct capture_totals totals;
};

int capture_new(struct capture **result, const struct capture_options *options,
		struct header *header)
{
	struct capture *capture = g_new0(struct capture, 1);
	int err;

	*result = capture;
	capture->options = options;
	capture->output.header = header;
	capture->totals.samplers = array_of(struct tally);
	perf_events_init(&capture->perf);
	counters_init(&capture->counters);

	err = transport_choose(options->transport, &capture->choice);
	if (err || capture->choice.transport == TRANSPORT_KERNEL)
		return err;

	if (options->counters) {
		note("--count needs the kernel transport, since only the module can read counters at a marker");
		if (capture->choice.has_perf)
			suggest("sudo modprobe perfmark, and --transport=kernel");
		return -EOPNOTSUPP;
	}
	if (options->sampling.stacks)
		note("stacks at markers need --transport=kernel: these will have only their caller");
	if (getenv(RING_ENVIRONMENT))
		note("the markrec that this one runs under will not get the program's markers");
	return ring_transport_open(&capture->output.rings, options->marker_ring_size);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;

	ring_transport_free(capture->output.rings);
	perf_events_release(&capture->perf);
	counters_release(&capture->counters);
	g_array_unref(capture->totals.samplers);
	g_free(capture);
}

char *capture_environment(const struct capture *capture)
{
	return capture->output.rings ?
		       g_strconcat(RING_ENVIRONMENT "=",
				   ring_transport_address(capture->output.rings), NULL) :
		       NULL;
}

int capture_attach(struct capture *capture, pid_t pid)
{
	const struct capture_options *options = capture->options;
	struct perf_event_attr markers = source_dummy_attr();
	const uint64_t ring_id = RING_MARKER_ID;
	struct event *event;
	int err = 0;

	capture->pid = pid;
	markers.config = PERFMARK_EVENT_MARKER;
	markers.sample_type =
		PERF_SAMPLE_RAW | (options->sampling.stacks ? PERF_SAMPLE_CALLCHAIN : 0);
	if (!capture->output.rings && !pmu_type(PERFMARK_PMU_NAME, &markers.type))
		return fail(-ENODEV, "the perfmark module has just been unloaded");

	if (options->counters)
		err = counters_open(&capture->counters, options->counters, pid, &markers);
	if (!err && capture->choice.has_perf)
		err = perf_events_open(&capture->perf, pid, options,
				       capture->output.rings ? NULL : &markers);
	if (err)
		return err;

	event = perf_events_describe(&capture->perf, markers, capture->output.header);
	if (capture->output.rings)
		g_array_append_val(event->ids, ring_id);
	counters_describe(&capture->counters, capture->output.header);
	return 0;
}

void capture_begin(struct capture *capture, struct writer *writer)
{
	const struct marker_format format = { RING_MARKER_ID, capture->options->sampling.stacks };
	struct header *header = capture->output.header;
	bool samples_kernel = false;

	capture->output.writer = writer;
	if (capture->output.rings)
		ring_transport_begin(capture->output.rings, writer, header, format,
				     !capture->choice.has_perf);

	/* Samples start inside exec(), just before the kernel records the program's name. */
	writer_add_name(writer, (uint32_t)capture->pid, (uint32_t)capture->pid, 0, "markrec-exec");

	for (unsigned int i = 0; i < header->events->len; i++)
		samples_kernel |= !header_event(header, i)->attr.exclude_kernel;
	mappings_note_kernel(header);
	if (samples_kernel)
		mappings_write_kernel(writer);
}

int capture_poll(struct capture *capture, int wake_fd)
{
	struct ring_transport *rings = capture->output.rings;

	perf_events_wait(&capture->perf, wake_fd, rings ? ring_transport_patience(rings) : POLL_MS);
	if (rings)
		ring_transport_accept(rings);
	perf_events_drain(&capture->perf, &capture->output);
	if (rings)
		ring_transport_drain(rings);
	return rounds_update(&capture->rounds, capture->output.writer,
			     rings ? ring_transport_settled(rings) : UINT64_MAX);
}

bool capture_sees_all_tasks(const struct capture *capture)
{
	return capture->choice.has_perf;
}

bool capture_has_tasks(struct capture *capture)
{
	return capture->choice.has_perf ? perf_events_have_tasks(&capture->perf) :
					  ring_transport_has_writers(capture->output.rings);
}

int capture_finish(struct capture *capture)
{
	int err;

	if (capture->output.rings)
		ring_transport_stop(capture->output.rings);
	err = perf_events_finish(&capture->perf, &capture->output, &capture->totals);
	if (capture->output.rings) {
		ring_transport_drain(capture->output.rings);
		ring_transport_finish(capture->output.rings, &capture->totals);
	}

	writer_end_round(capture->output.writer);
	return err ? err : writer_flush(capture->output.writer);
}

const struct capture_totals *capture_totals(const struct capture *capture)
{
	return &capture->totals;
}
