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
	struct drain drain;
	struct evlist perf;
	struct attach *attach; /* NULL unless the target is running tasks */
	struct gates *gates;
	uint64_t own_markers;
	struct rounds rounds;
	struct record_totals totals;
};

static int open_rings(struct capture *capture)
{
	const struct capture_options *options = capture->options;

	if (options->sampling.stacks)
		note("stacks at markers need --transport=kernel: these will have only their caller");
	if (getenv(RING_ENVIRONMENT))
		note("the markrec that this one runs under will not get the program's markers");
	return shm_transport_open(&capture->drain.rings, options->marker_ring_size);
}

int capture_new(struct capture **result, const struct capture_options *options,
		struct header *header)
{
	struct capture *capture = g_new0(struct capture, 1);
	int err;

	*result = capture;
	capture->options = options;
	capture->totals.sample_events = array_of(struct event_totals);
	drain_init(&capture->drain, header);
	evlist_init(&capture->perf, &capture->target, &capture->drain);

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

	shm_transport_free(capture->drain.rings);
	gates_free(capture->gates);
	attach_free(capture->attach);
	evlist_release(&capture->perf);
	drain_release(&capture->drain);
	target_close(&capture->target);
	g_array_unref(capture->totals.sample_events);
	g_free(capture);
}

char **capture_environment(const struct capture *capture)
{
	char **variables = g_new0(char *, 1);

	if (capture->drain.rings)
		variables = g_environ_setenv(variables, RING_ENVIRONMENT,
					     shm_transport_address(capture->drain.rings), TRUE);
	if (gates_address(capture->gates))
		variables = g_environ_setenv(variables, GATE_ENVIRONMENT,
					     gates_address(capture->gates), TRUE);
	return variables;
}

/* An event that follows a thread, and not a CPU, belongs to one PMU. */
static void note_hybrid(const struct capture *capture)
{
	const struct header *header = capture->drain.header;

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
		err = counter_group_choose(&capture->perf.counters, options->counters, &markers);
	if (!err && capture->choice.has_perf)
		err = evlist_prepare(&capture->perf, options, by_module ? &markers : NULL);
	if (err)
		return err;

	evlist_describe(&capture->perf, markers, capture->drain.header);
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
	writer_add_comm(capture->drain.writer, (uint32_t)pid, (uint32_t)pid, 0, "markrec-exec");
	if (capture->choice.has_perf)
		err = evlist_open(&capture->perf, (struct scope){ .pid = pid });
	return err == -ESRCH ? fail(err, "the command was killed before it could start") : err;
}

/* What exists is described after the events are open, so that no change falls between the two. */
static int watch_running(struct capture *capture)
{
	int err;

	capture->drain.from = UINT64_MAX;
	if (capture->target.kind == TARGET_CPUS) {
		err = evlist_open(&capture->perf, target_scope(&capture->target));
		if (!err)
			existing_describe_all(&capture->perf);
	} else {
		err = attach_start(&capture->attach, &capture->perf);
		if (!err)
			err = attach_settle(capture->attach);
		if (!err)
			attach_describe(capture->attach);
	}
	capture->drain.from = clock_perf_now();
	return err;
}

static struct marker_format marker_format(const struct capture_options *options)
{
	return (struct marker_format){ MARKER_FILE_ID, options->sampling.stacks,
				       options->counters };
}

int capture_begin(struct capture *capture, struct writer *writer, pid_t command)
{
	struct drain *drain = &capture->drain;

	drain->writer = writer;
	if (drain->rings)
		shm_transport_begin(drain->rings, writer, drain->header,
				    marker_format(capture->options), &drain->tap,
				    !capture->choice.has_perf);
	describe_kernel(writer, drain->header);
	return capture->target.kind == TARGET_COMMAND ? watch_command(capture, command) :
							watch_running(capture);
}

void capture_drain(struct capture *capture)
{
	struct shm_transport *rings = capture->drain.rings;

	if (rings)
		shm_transport_accept(rings);
	evlist_drain(&capture->perf);
	if (rings)
		shm_transport_drain(rings);
}

int capture_poll(struct capture *capture, struct poll_set *polls)
{
	struct shm_transport *rings = capture->drain.rings;
	int err = 0;

	poll_set_limit(polls, rings ? shm_transport_patience(rings) : POLL_MS);
	evlist_add_fds(&capture->perf, polls);
	gates_add_fds(capture->gates, polls);
	poll_set_sleep(polls);

	capture_drain(capture);
	gates_update(capture->gates);
	if (capture->attach)
		err = attach_update(capture->attach);
	return err ? err :
		     rounds_update(&capture->rounds, capture->drain.writer,
				   rings ? shm_transport_settled(rings) : UINT64_MAX);
}

bool capture_switch(struct capture *capture, const char *name, bool on)
{
	if (!name || !event_spec_is_marker(name))
		return gates_switch(capture->gates, name, on);

	if (capture->perf.markers)
		evsel_switch(capture->perf.markers, on);
	if (capture->drain.rings) {
		capture_drain(capture);
		shm_transport_mute(capture->drain.rings, !on);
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
	struct drain *drain = &capture->drain;

	if (marker.text_len > PERFMARK_TEXT_MAX) {
		marker.text_len = utf8_cut(text);
		marker.flags = PERFMARK_FLAG_TRUNCATED;
	}
	if (!capture->own_markers++)
		writer_add_comm(drain->writer, pid, pid, origin.time - 1, "markrec");
	marker_sample_write(drain->writer, &format, &origin, &marker);
	header_extend_time(drain->header, origin.time);
	if (drain->tap.see)
		drain->tap.see(drain->tap.context, &marker, origin.time);
	gates_update(capture->gates);
}

bool capture_sees_all_tasks(const struct capture *capture)
{
	return capture->choice.has_perf;
}

bool capture_has_tasks(struct capture *capture)
{
	return capture->choice.has_perf ? evlist_has_tasks(&capture->perf) :
					  shm_transport_has_writers(capture->drain.rings);
}

int capture_finish(struct capture *capture)
{
	struct shm_transport *rings = capture->drain.rings;
	int err, unfinished;

	capture->drain.until = clock_perf_now();
	if (rings)
		shm_transport_stop(rings);
	capture_drain(capture);
	err = gates_finish(capture->gates, &capture->totals);
	unfinished = evlist_finish(&capture->perf, &capture->totals);
	err = err ? err : unfinished;
	if (rings) {
		shm_transport_drain(rings);
		shm_transport_finish(rings, &capture->totals);
	}
	capture->totals.markers.written += capture->own_markers;
	capture->totals.markers_emitted += capture->own_markers;
	if (capture->choice.has_perf)
		target_note_new_cpus(&capture->target);

	writer_end_round(capture->drain.writer);
	return err ? err : writer_flush(capture->drain.writer);
}

const struct record_totals *capture_totals(const struct capture *capture)
{
	return &capture->totals;
}
