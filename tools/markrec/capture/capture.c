// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "capture/attach.h"
#include "capture/cores.h"
#include "capture/existing.h"
#include "capture/mappings.h"
#include "capture/pmu.h"
#include "capture/rounds.h"
#include "diagnostic.h"
#include "ring_protocol.h"

/* perf's rings wake us when they are half full. This only keeps the file up to date. */
#define POLL_MS 50

struct capture {
	const struct capture_options *options;
	struct transport_choice choice;
	struct target target;
	struct intake intake;
	struct perf_events perf;
	struct attach *attach; /* NULL unless the target is running tasks */
	struct rounds rounds;
	struct capture_totals totals;
};

static int open_rings(struct capture *capture)
{
	const struct capture_options *options = capture->options;

	if (options->sampling.stacks)
		note("stacks at markers need --transport=kernel: these will have only their caller");
	if (getenv(RING_ENVIRONMENT))
		note("the markrec that this one runs under will not get the program's markers");
	return ring_transport_open(&capture->intake.rings, options->marker_ring_size);
}

int capture_new(struct capture **result, const struct capture_options *options,
		struct header *header)
{
	struct capture *capture = g_new0(struct capture, 1);
	int err;

	*result = capture;
	capture->options = options;
	capture->totals.samplers = array_of(struct tally);
	intake_init(&capture->intake, header);
	perf_events_init(&capture->perf, &capture->target, &capture->intake);

	err = target_open(&capture->target, &options->target);
	if (!err)
		err = transport_choose(options->transport, &options->target, &capture->choice);
	if (err || capture->choice.transport == TRANSPORT_KERNEL)
		return err;

	if (options->counters) {
		note("--count needs the kernel transport, since only the module can read counters at a marker");
		if (capture->choice.has_perf)
			suggest("sudo modprobe perfmark, and --transport=kernel");
		return -EOPNOTSUPP;
	}
	if (capture->choice.transport == TRANSPORT_RING)
		return open_rings(capture);
	if (options->sampling.events && !options->sampling.events->len)
		return fail(-EINVAL, "with -e none, that leaves nothing to record");
	return 0;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;

	ring_transport_free(capture->intake.rings);
	attach_free(capture->attach);
	perf_events_release(&capture->perf);
	intake_release(&capture->intake);
	target_close(&capture->target);
	g_array_unref(capture->totals.samplers);
	g_free(capture);
}

char **capture_environment(const struct capture *capture)
{
	char **variables = g_new0(char *, 1);

	if (capture->intake.rings)
		variables = g_environ_setenv(variables, RING_ENVIRONMENT,
					     ring_transport_address(capture->intake.rings), TRUE);
	return variables;
}

static void note_hybrid_counters(const struct capture *capture)
{
	array_for_each(const struct event_spec, spec, capture->perf.counters.specs) {
		if (spec->attr.type == PERF_TYPE_SOFTWARE ||
		    spec->attr.type == PERF_TYPE_TRACEPOINT)
			continue;
		note("--count %s counts on one kind of core: on the other, markers say 'not counted'",
		     spec->name);
		return;
	}
}

int capture_prepare(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	const bool by_module = capture->choice.transport == TRANSPORT_KERNEL;
	struct perf_event_attr markers = source_dummy_attr();
	int err = 0;

	markers.config = PERFMARK_EVENT_MARKER;
	markers.sample_type =
		PERF_SAMPLE_RAW | (options->sampling.stacks ? PERF_SAMPLE_CALLCHAIN : 0);
	if (by_module && !pmu_type(PERFMARK_PMU_NAME, &markers.type))
		return fail(-ENODEV, "the perfmark module has just been unloaded");

	if (options->counters)
		err = counters_choose(&capture->perf.counters, options->counters, &markers);
	if (!err && capture->choice.has_perf)
		err = perf_events_prepare(&capture->perf, options, by_module ? &markers : NULL);
	if (err)
		return err;

	if (cores_are_hybrid(capture->target.cores))
		note_hybrid_counters(capture);
	perf_events_describe(&capture->perf, markers, capture->intake.header);
	return 0;
}

static void describe_kernel(struct writer *writer, struct header *header)
{
	bool samples_kernel = false;

	for (unsigned int i = 0; i < header->events->len; i++)
		samples_kernel |= !header_event(header, i)->attr.exclude_kernel;
	mappings_note_kernel(header);
	if (samples_kernel)
		mappings_write_kernel(writer);
}

static int watch_command(struct capture *capture, pid_t pid)
{
	int err = 0;

	/* Samples start inside exec(), just before the kernel records the program's name. */
	writer_add_name(capture->intake.writer, (uint32_t)pid, (uint32_t)pid, 0, "markrec-exec");
	if (capture->choice.has_perf)
		err = perf_events_open(&capture->perf, (struct scope){ .pid = pid });
	return err == -ESRCH ? fail(err, "the command was killed before it could start") : err;
}

/* What exists is described after the events are open, so that no change falls between the two. */
static int watch_running(struct capture *capture)
{
	int err;

	capture->intake.from = UINT64_MAX;
	if (capture->target.kind == TARGET_CPUS) {
		err = perf_events_open(&capture->perf, target_scope(&capture->target));
		if (!err)
			existing_describe_all(&capture->perf);
	} else {
		err = attach_start(&capture->attach, &capture->perf);
		if (!err)
			err = attach_settle(capture->attach);
		if (!err)
			attach_describe(capture->attach);
	}
	capture->intake.from = clock_perf_now();
	return err;
}

int capture_begin(struct capture *capture, struct writer *writer, pid_t command)
{
	const struct marker_format format = { MARKER_FILE_ID, capture->options->sampling.stacks };
	struct intake *intake = &capture->intake;

	intake->writer = writer;
	if (intake->rings)
		ring_transport_begin(intake->rings, writer, intake->header, format,
				     !capture->choice.has_perf);
	describe_kernel(writer, intake->header);
	return capture->target.kind == TARGET_COMMAND ? watch_command(capture, command) :
							watch_running(capture);
}

int capture_poll(struct capture *capture, struct waits *waits)
{
	struct ring_transport *rings = capture->intake.rings;
	int err = 0;

	waits_limit(waits, rings ? ring_transport_patience(rings) : POLL_MS);
	perf_events_add_waits(&capture->perf, waits);
	waits_sleep(waits);

	if (rings)
		ring_transport_accept(rings);
	perf_events_drain(&capture->perf);
	if (rings)
		ring_transport_drain(rings);
	if (capture->attach)
		err = attach_update(capture->attach);
	return err ? err :
		     rounds_update(&capture->rounds, capture->intake.writer,
				   rings ? ring_transport_settled(rings) : UINT64_MAX);
}

bool capture_sees_all_tasks(const struct capture *capture)
{
	return capture->choice.has_perf;
}

bool capture_has_tasks(struct capture *capture)
{
	return capture->choice.has_perf ? perf_events_have_tasks(&capture->perf) :
					  ring_transport_has_writers(capture->intake.rings);
}

int capture_finish(struct capture *capture)
{
	struct ring_transport *rings = capture->intake.rings;
	int err;

	if (rings)
		ring_transport_stop(rings);
	err = perf_events_finish(&capture->perf, &capture->totals);
	if (rings) {
		ring_transport_drain(rings);
		ring_transport_finish(rings, &capture->totals);
	}
	if (capture->choice.has_perf)
		target_note_new_cpus(&capture->target);

	writer_end_round(capture->intake.writer);
	return err ? err : writer_flush(capture->intake.writer);
}

const struct capture_totals *capture_totals(const struct capture *capture)
{
	return &capture->totals;
}
