// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/hybrid.h"
#include "host/module.h"
#include "proto/ring.h"
#include "proto/utf8.h"
#include "record/gates/gates.h"
#include "record/perf/attach.h"
#include "record/perf/mappings.h"
#include "record/perf/synthesize.h"
#include "record/rounds.h"

/* perf's rings wake us when they are half full. This only keeps the file up to date. */
#define POLL_MS 50

struct capture {
	const struct capture_options *options;
	struct transport_choice choice;
	struct target target;
	struct intake intake;
	struct perf_events perf;
	struct attach *attach; /* NULL unless the target is running tasks */
	struct gates *gates;
	uint64_t own_markers;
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
	if (!err)
		err = gates_new(&capture->gates, options, &capture->perf);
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
	if (gate_rules_actions(&options->gates))
		return fail(-EINVAL, "without markers, --start-on and --stop-on cannot work");
	return 0;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;

	ring_transport_free(capture->intake.rings);
	gates_free(capture->gates);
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
	if (gates_address(capture->gates))
		variables = g_environ_setenv(variables, GATE_ENVIRONMENT,
					     gates_address(capture->gates), TRUE);
	return variables;
}

/* An event that follows a thread, and not a CPU, belongs to one PMU. */
static void note_hybrid(const struct capture *capture)
{
	const struct header *header = capture->intake.header;

	for (unsigned int i = 0; i < header->events->len; i++) {
		const struct event *event = header_event(header, i);

		if (event->attr.type != PERF_TYPE_SOFTWARE &&
		    event->attr.type != PERF_TYPE_TRACEPOINT &&
		    (event_is_counter(event) || capture->options->sampling.by_thread))
			note("with %s, %s counts on only one of this CPU's kinds of core",
			     event_is_counter(event) ? "--count" : "--only-in", event->name);
	}
}

int capture_prepare(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	const bool by_module = capture->choice.transport == TRANSPORT_KERNEL;
	struct perf_event_attr markers = perf_dummy_attr();
	int err = 0;

	markers.config = PERFMARK_EVENT_MARKER;
	markers.sample_type =
		PERF_SAMPLE_RAW | (options->sampling.stacks ? PERF_SAMPLE_CALLCHAIN : 0);
	if (by_module && !sysfs_pmu_type(PERFMARK_PMU_NAME, &markers.type))
		return fail(-ENODEV, "the perfmark module has just been unloaded");

	if (options->counters)
		err = counters_choose(&capture->perf.counters, options->counters, &markers);
	if (!err && capture->choice.has_perf)
		err = perf_events_prepare(&capture->perf, options, by_module ? &markers : NULL);
	if (err)
		return err;

	perf_events_describe(&capture->perf, markers, capture->intake.header);
	if (hybrid_is_present(capture->target.core_pmus))
		note_hybrid(capture);
	return gates_prepare(capture->gates);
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
	writer_add_comm(capture->intake.writer, (uint32_t)pid, (uint32_t)pid, 0, "markrec-exec");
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

static struct marker_format marker_format(const struct capture_options *options)
{
	return (struct marker_format){ MARKER_FILE_ID, options->sampling.stacks,
				       options->counters };
}

int capture_begin(struct capture *capture, struct writer *writer, pid_t command)
{
	struct intake *intake = &capture->intake;

	intake->writer = writer;
	if (intake->rings)
		ring_transport_begin(intake->rings, writer, intake->header,
				     marker_format(capture->options), &intake->tap,
				     !capture->choice.has_perf);
	describe_kernel(writer, intake->header);
	return capture->target.kind == TARGET_COMMAND ? watch_command(capture, command) :
							watch_running(capture);
}

void capture_drain(struct capture *capture)
{
	struct ring_transport *rings = capture->intake.rings;

	if (rings)
		ring_transport_accept(rings);
	perf_events_drain(&capture->perf);
	if (rings)
		ring_transport_drain(rings);
}

int capture_poll(struct capture *capture, struct waits *waits)
{
	struct ring_transport *rings = capture->intake.rings;
	int err = 0;

	waits_limit(waits, rings ? ring_transport_patience(rings) : POLL_MS);
	perf_events_add_waits(&capture->perf, waits);
	gates_add_waits(capture->gates, waits);
	waits_sleep(waits);

	capture_drain(capture);
	gates_update(capture->gates);
	if (capture->attach)
		err = attach_update(capture->attach);
	return err ? err :
		     rounds_update(&capture->rounds, capture->intake.writer,
				   rings ? ring_transport_settled(rings) : UINT64_MAX);
}

bool capture_switch(struct capture *capture, const char *name, bool on)
{
	if (!name || !event_spec_is_marker(name))
		return gates_switch(capture->gates, name, on);

	if (capture->perf.markers)
		source_switch(capture->perf.markers, on);
	if (capture->intake.rings) {
		capture_drain(capture);
		ring_transport_mute(capture->intake.rings, !on);
	}
	return true;
}

void capture_mark(struct capture *capture, const char *text)
{
	const struct marker_format format = marker_format(capture->options);
	const uint32_t pid = (uint32_t)getpid();
	const struct marker_origin origin = { pid, pid, (uint32_t)MAX(sched_getcpu(), 0),
					      clock_perf_now() };
	struct marker marker = { .kind = PERFMARK_KIND_MARK,
				 .text = text,
				 .text_len = strlen(text) };
	struct intake *intake = &capture->intake;

	if (marker.text_len > PERFMARK_TEXT_MAX) {
		marker.text_len = utf8_cut(text);
		marker.flags = PERFMARK_FLAG_TRUNCATED;
	}
	if (!capture->own_markers++)
		writer_add_comm(intake->writer, pid, pid, origin.time - 1, "markrec");
	marker_sample_write(intake->writer, &format, &origin, &marker);
	header_extend_time(intake->header, origin.time);
	if (intake->tap.see)
		intake->tap.see(intake->tap.context, &marker, origin.time);
	gates_update(capture->gates);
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
	int err, unfinished;

	capture->intake.until = clock_perf_now();
	if (rings)
		ring_transport_stop(rings);
	capture_drain(capture);
	err = gates_finish(capture->gates, &capture->totals);
	unfinished = perf_events_finish(&capture->perf, &capture->totals);
	err = err ? err : unfinished;
	if (rings) {
		ring_transport_drain(rings);
		ring_transport_finish(rings, &capture->totals);
	}
	capture->totals.markers.written += capture->own_markers;
	capture->totals.markers_emitted += capture->own_markers;
	if (capture->choice.has_perf)
		target_note_new_cpus(&capture->target);

	writer_end_round(capture->intake.writer);
	return err ? err : writer_flush(capture->intake.writer);
}

const struct capture_totals *capture_totals(const struct capture *capture)
{
	return &capture->totals;
}
