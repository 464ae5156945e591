// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/hybrid.h"
#include "proto/utf8.h"
#include "record/gates/gates.h"
#include "record/gauges/gauges.h"
#include "record/perf/attach.h"
#include "record/perf/multiplex.h"
#include "record/perf/synthesize.h"
#include "record/probes/probes.h"
#include "record/session.h"
#include "record/transport.h"

/* perf's rings wake the recorder when they are half full. This only keeps the file up to date. */
#define POLL_MS 50

/* The words of "markrec record" come without the program's name. */
static char **whole_command(char **argv)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (!strcmp(argv[0], "record"))
		g_strv_builder_add(words, "markrec");
	g_strv_builder_addv(words, (const char **)argv);
	return g_strv_builder_end(words);
}

void session_init(struct session *session, const struct record_options *options,
		  const struct session_hooks *hooks, char **argv)
{
	struct header *header = header_new();

	synthesize_origin(header);
	header->by_markrec = true;
	header->compression.level = options->compression_level;
	header->command = whole_command(argv);
	if (options->keep.keep_slow)
		header_set_keep_rules(header, options->keep.keep_slow);

	*session = (struct session){
		.options = options,
		.hooks = hooks,
		.header = header,
		.target.cgroup_fd = -1,
		.sources = g_ptr_array_new(),
		.own_markers = { .header = header,
				 .has_stack = options->sampling.stacks,
				 .has_counters = options->counters,
				 .is_brief = keep_has_batches(&options->keep) },
		.totals.markers.file_id = MARKER_FILE_ID,
		.totals.sample_events = array_of(struct event_totals),
	};
	evlist_init(&session->evlist, &session->target, header);
}

void session_release(struct session *session)
{
	pointers_for_each(struct marker_source, source, session->sources)
		source->ops->free(source);
	g_ptr_array_unref(session->sources);
	gates_free(session->gates);
	gauges_free(session->gauges);
	attach_free(session->attach);
	evlist_release(&session->evlist);
	target_close(&session->target);
	g_array_unref(session->totals.sample_events);
	header_free(session->header);
}

int session_open(struct session *session)
{
	const struct record_options *options = session->options;
	int err = target_open(&session->target, &options->target);

	if (!err && options->probes)
		err = probes_new(session->sources, options, &session->target);
	if (!err)
		err = transport_open(options, session->sources, &session->has_perf);
	return err   ?:
		       gates_new(&session->gates, options, &session->evlist,
				 &session->own_markers.tap);
}

char **session_environment(const struct session *session)
{
	const char *gates = gates_address(session->gates);
	char **variables = g_new0(char *, 1);

	pointers_for_each(struct marker_source, source, session->sources)
		if (source->env_name)
			variables = g_environ_setenv(variables, source->env_name, source->env_value,
						     TRUE);
	return gates ? g_environ_setenv(variables, GATE_ENVIRONMENT, gates, TRUE) : variables;
}

/* An event that follows a thread, and not a CPU, belongs to one PMU. */
static void note_hybrid(const struct session *session)
{
	pointers_for_each(const struct event, event, session->header->events)
		if (event->attr.type != PERF_TYPE_SOFTWARE &&
		    event->attr.type != PERF_TYPE_TRACEPOINT &&
		    (event_is_counter(event) || session->options->sampling.by_thread))
			note("with %s, %s counts on only one of this CPU's kinds of core",
			     event_is_counter(event) ? "--count" : "--only-in", event->name);
}

int session_prepare(struct session *session)
{
	int err = 0;

	pointers_for_each(struct marker_source, source, session->sources) {
		source->out = session->own_markers;
		err = err ?: source->ops->open(source, &session->evlist);
	}
	if (!err && session->has_perf)
		err = evlist_prepare(&session->evlist, session->options);
	else if (!err && wakeups_are_required(session->options))
		err = fail(-EACCES, "cannot record wake-ups without perf_event_open");
	if (err)
		return err;

	evlist_describe(&session->evlist, marker_writer_attr(&session->own_markers),
			session->header);
	if (hybrid_is_present(session->target.core_pmus))
		note_hybrid(session);
	return gates_prepare(session->gates);
}

/* A recording of markers alone gets no steal time, which most virtual machines have a little of. */
static void start_gauges(struct session *session, pid_t command)
{
	const GArray *ids = session->options->target.ids;
	struct drain *drain = &session->evlist.drain;

	session->gauges = gauges_new(&session->own_markers, session->evlist.sample_events->len);
	drain->see_process = gauges_see_process;
	drain->process_context = session->gauges;
	if (session->target.kind == TARGET_COMMAND)
		gauges_see_process(session->gauges, (uint32_t)command, false);
	for (unsigned int i = 0; session->target.kind == TARGET_PROCESSES && i < ids->len; i++)
		gauges_see_process(session->gauges, *array_at(uint32_t, ids, i), false);
	gauges_update(session->gauges, false, false);
}

/* The gauges only explain spans, and must not make a recording without markers seem to have some. */
static void update_gauges(struct session *session, bool is_last)
{
	bool has_markers = false;

	pointers_for_each(struct marker_source, source, session->sources)
		has_markers |= source->out.written != 0;
	if (session->gauges)
		gauges_update(session->gauges, has_markers, is_last);
}

static int open_target(struct session *session, pid_t command)
{
	int err;

	if (session->target.kind != TARGET_COMMAND)
		return attach_start(&session->attach, &session->evlist);

	/* Samples start inside exec(), just before the kernel records the program's name. */
	writer_add_comm(session->evlist.drain.writer, (uint32_t)command, (uint32_t)command, 0,
			"markrec-exec");
	err = session->has_perf ? evlist_open(&session->evlist, (struct scope){ .pid = command }) :
				  0;
	return err == -ESRCH ? fail(err, "the command was killed before it could start") : err;
}

int session_begin(struct session *session, struct writer *writer, pid_t command)
{
	int err;

	session->evlist.drain.writer = writer;
	session->own_markers.writer = writer;
	pointers_for_each(struct marker_source, source, session->sources)
		source->out.writer = writer;
	session->evlist.drain.has_mapped_kernel = synthesize_kernel(writer, session->header);
	if (session->has_perf && !session->options->sampling.no_switches)
		start_gauges(session, command);
	err = open_target(session, command);
	pointers_for_each(struct marker_source, source, session->sources)
		if (!err && source->ops->start)
			source->ops->start(source);
	return err;
}

void session_drain(struct session *session)
{
	evlist_drain(&session->evlist);
	pointers_for_each(struct marker_source, source, session->sources)
		if (source->ops->drain)
			source->ops->drain(source);
}

int session_poll(struct session *session, struct poll_set *polls)
{
	uint64_t watermark = UINT64_MAX;
	int err;

	poll_set_limit(polls, POLL_MS);
	evlist_add_fds(&session->evlist, polls);
	pointers_for_each(struct marker_source, source, session->sources)
		if (source->ops->add_fds)
			source->ops->add_fds(source, polls);
	gates_add_fds(session->gates, polls);
	if (session->gauges)
		gauges_limit_sleep(session->gauges, polls);
	poll_set_sleep(polls);

	session_drain(session);
	gates_update(session->gates);
	update_gauges(session, false);
	err = session->attach ? attach_update(session->attach) : 0;
	pointers_for_each(struct marker_source, source, session->sources) {
		const uint64_t own =
			source->ops->watermark ? source->ops->watermark(source) : UINT64_MAX;

		watermark = MIN(watermark, own);
	}
	return err ?: rounds_update(&session->rounds, session->evlist.drain.writer, watermark);
}

bool session_switch(struct session *session, const char *name, bool on)
{
	if (!name || !event_spec_is_marker(name))
		return gates_switch(session->gates, name, on);

	pointers_for_each(struct marker_source, source, session->sources)
		source->ops->pause(source, !on);
	return true;
}

void session_mark(struct session *session, const char *text)
{
	const uint32_t pid = (uint32_t)getpid();
	const struct marker_origin origin = { pid, pid, (uint32_t)MAX(sched_getcpu(), 0),
					      clock_perf_now() };
	struct marker marker = { .kind = PERFMARK_KIND_MARK,
				 .text = text,
				 .text_len = strlen(text) };

	if (marker.text_len > PERFMARK_TEXT_MAX) {
		marker.text_len = utf8_cut(text);
		marker.flags = PERFMARK_FLAG_TRUNCATED;
	}
	if (!session->own_markers.written)
		writer_add_comm(session->evlist.drain.writer, pid, pid, origin.time - 1, "markrec");
	marker_writer_add(&session->own_markers, &origin, &marker);
	gates_update(session->gates);
}

bool session_has_tasks(struct session *session)
{
	if (session->has_perf)
		return evlist_has_tasks(&session->evlist);

	pointers_for_each(struct marker_source, source, session->sources)
		if (source->ops->has_tasks && source->ops->has_tasks(source))
			return true;
	return false;
}

/* perf too writes each event's total loss, which "perf report --stats" shows. */
static void write_lost_total(struct writer *writer, const struct event_totals *event)
{
	const struct record_trailer trailer = { .time = clock_perf_now(), .id = event->file_id };

	if (event->lost)
		writer_add(writer, PERF_RECORD_LOST_SAMPLES, 0, &event->lost, sizeof(event->lost),
			   &trailer);
}

int session_finish(struct session *session)
{
	struct record_totals *totals = &session->totals;
	struct writer *writer = session->evlist.drain.writer;
	int gates_err, evlist_err;

	session->evlist.drain.until = clock_perf_now();
	pointers_for_each(struct marker_source, source, session->sources)
		if (source->ops->stop)
			source->ops->stop(source);
	session_drain(session);
	update_gauges(session, true);
	gates_err = gates_finish(session->gates, totals);
	multiplex_measure(&session->evlist);
	evlist_err = evlist_finish(&session->evlist, totals);

	totals->markers.written = session->own_markers.written;
	totals->markers_emitted = session->own_markers.written;
	pointers_for_each(struct marker_source, source, session->sources) {
		source->ops->finish(source, totals);
		totals->markers.written += source->out.written;
		totals->markers.lost += source->out.lost;
	}
	array_for_each(const struct event_totals, event, totals->sample_events)
		write_lost_total(writer, event);
	write_lost_total(writer, &totals->wakeups);
	write_lost_total(writer, &totals->markers);
	if (session->has_perf)
		target_note_new_cpus(&session->target);

	writer_end_round(writer);
	return gates_err ?: evlist_err ?: writer_flush(writer);
}
