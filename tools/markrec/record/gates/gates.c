// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "record/gates/gates.h"
#include "record/gates/server.h"
#include "record/gates/thread_events.h"

/* A program that markrec did not launch cannot send requests, so poll the rings for its markers. */
#define ATTACHED_POLL_MS 1

/* In spans shorter than this multiple of a switch's cost, sampling all the time disturbs less. */
#define WORTHWHILE_COSTS 4

#define MANY_THREADS 16
#define FEW_SAMPLES 4

#define REPEAT_NS (20 * NSEC_PER_MSEC)

struct gates {
	const struct gate_rules *rules;
	unsigned int actions; /* that the rules have */
	unsigned int matched; /* of those, the ones that a marker has called for */
	struct evlist *evlist;
	struct gate_server *server; /* NULL without rules, or without a launched program */
	struct thread_events threads;
	uint64_t cost_ns;
	bool were_used;

	/* The newest marker that calls for a switch. A still newer switch overrules the marker. */
	struct {
		uint64_t time;
		bool on;
	} wanted;
	uint64_t switched_at;
	uint64_t repeat_at; /* or 0 */
};

static void see_marker(void *context, const struct marker *marker, uint64_t time)
{
	struct gates *gates = context;
	const unsigned int actions =
		gate_match(gates->rules, marker->kind, marker->text, marker->text_len);

	gates->matched |= actions;
	if (actions & (GATE_START | GATE_STOP) && time > gates->wanted.time) {
		gates->wanted.time = time;
		gates->wanted.on = actions & GATE_START;
	}
}

int gates_new(struct gates **result, const struct record_options *options, struct evlist *evlist,
	      struct marker_tap *tap)
{
	struct gates *gates = g_new0(struct gates, 1);

	*result = gates;
	gates->rules = &options->gates;
	gates->actions = gate_rules_actions(gates->rules);
	gates->evlist = evlist;
	gates->were_used = gates->actions || options->starts_disabled;
	thread_events_init(&gates->threads, evlist, options);
	if (!gates->actions)
		return 0;

	*tap = (struct marker_tap){ see_marker, gates };
	return options->target.kind == TARGET_COMMAND ?
		       gate_server_open(&gates->server, gates->rules) :
		       0;
}

void gates_free(struct gates *gates)
{
	if (!gates)
		return;

	gate_server_free(gates->server);
	thread_events_release(&gates->threads);
	g_free(gates);
}

const char *gates_address(const struct gates *gates)
{
	return gates->server ? gates->server->dir.path : NULL;
}

static void publish(const struct gates *gates)
{
	uint32_t in_effect = GATE_START | GATE_STOP;

	pointers_for_each(struct evsel, evsel, gates->evlist->sample_events)
		in_effect &= evsel->enabled ? GATE_START : GATE_STOP;
	if (gates->server)
		runtime_dir_write(&gates->server->dir, offsetof(struct gate_status, in_effect),
				  in_effect);
}

int gates_prepare(struct gates *gates)
{
	if (gates->actions && !gates->evlist->sample_events->len)
		return fail(-EINVAL, "%s switches sampling, and this recording takes no samples",
			    gates->actions & GATE_SPAN	? "--only-in" :
			    gates->actions & GATE_START ? "--start-on" :
							  "--stop-on");

	publish(gates);
	return gates->actions & GATE_SPAN ? thread_events_try(&gates->threads, &gates->cost_ns) : 0;
}

static bool switch_at(struct gates *gates, const char *name, bool on, uint64_t time)
{
	bool found = !name;

	pointers_for_each(struct evsel, evsel, gates->evlist->sample_events) {
		if (name && event_name_match(evsel->name, name) != NAME_IS_SAME)
			continue;
		found = true;
		if (evsel->enabled == on)
			continue;
		evsel_switch(evsel, on);
		gates->were_used = true;
		gates->repeat_at = clock_perf_now() + REPEAT_NS;
	}
	if (found)
		gates->switched_at = time;
	publish(gates);
	return found;
}

bool gates_switch(struct gates *gates, const char *name, bool on)
{
	return switch_at(gates, name, on, clock_perf_now());
}

void gates_add_fds(const struct gates *gates, struct poll_set *polls)
{
	if (gates->server)
		gate_server_add_fds(gates->server, polls);
	else if (gates->actions)
		poll_set_limit(polls, ATTACHED_POLL_MS);
	thread_events_add_fds(&gates->threads, polls);
	poll_set_until(polls, gates->repeat_at);
}

static void serve_thread(struct gates *gates, const struct gate_call *call)
{
	struct gate_reply reply = {};
	int fd;

	thread_events_remove(&gates->threads, call->pid, call->request.lost_id);
	fd = thread_events_add(&gates->threads, call->pid, (pid_t)call->request.tid, &reply.id);
	reply.error = -MIN(fd, 0);
	if (!gate_server_answer(gates->server, call, reply, fd))
		thread_events_remove(&gates->threads, call->pid, reply.id);
}

static void serve(struct gates *gates)
{
	g_autoptr(GArray) calls = array_of(struct gate_call);

	gate_server_collect(gates->server, calls);
	array_for_each(const struct gate_call, call, calls) {
		const uint32_t action = call->request.action & gates->actions;

		gates->matched |= action;
		if (action == GATE_SPAN) {
			serve_thread(gates, call);
			continue;
		}
		if (action)
			gates_switch(gates, NULL, action == GATE_START);
		gate_server_answer(gates->server, call, (struct gate_reply){}, -1);
	}
}

void gates_update(struct gates *gates)
{
	if (gates->server)
		serve(gates);
	if (gates->wanted.time > gates->switched_at)
		switch_at(gates, NULL, gates->wanted.on, gates->wanted.time);
	thread_events_drain(&gates->threads);

	/* A task that is forked during a switch can inherit the old state, so switch again. */
	if (gates->repeat_at && clock_perf_now() >= gates->repeat_at) {
		gates->repeat_at = 0;
		pointers_for_each(struct evsel, evsel, gates->evlist->sample_events)
			evsel_switch(evsel, evsel->enabled);
	}
}

static void explain_unsampled(const struct gates *gates, const struct gate_status *status)
{
	const int reason = status->unsampled_error;
	const char *why = g_strerror(reason), *remedy = NULL;

	if (reason == ENOMEM) {
		why = "there was no locked memory left for their threads' rings";
		remedy = "a smaller -m, or a higher 'ulimit -l'";
	} else if (reason == EMFILE) {
		why = "each thread takes descriptors, and the program or markrec had too few";
		remedy = "a higher 'ulimit -n'";
	} else if (reason == EACCES || reason == ENOENT) {
		why = "the program had changed its user or its root directory";
	} else if (reason == ETIMEDOUT || reason == EAGAIN) {
		why = "markrec did not answer in time";
	} else if (reason == ECHILD) {
		why = "they were in a child that fork() did not make";
	}
	note("--only-in: %" PRIu64 " spans went unsampled: %s", status->unsampled_spans, why);
	if (gates->threads.refused)
		note("--only-in: %" PRIu64 " threads got no sampling event",
		     gates->threads.refused);
	if (remedy)
		suggest("%s", remedy);
}

/* A new event takes its first sample after a whole period, so a thread's start is never seen. */
static void explain_short_threads(const struct gates *gates)
{
	const struct evsel *evsel = g_ptr_array_index(gates->evlist->sample_events, 0);
	const uint64_t threads = gates->threads.opened;

	if (threads < MANY_THREADS || evsel->written >= FEW_SAMPLES * threads)
		return;
	note("--only-in: %" PRIu64
	     " threads had under %d samples each, so the profile misses what each did first",
	     threads, FEW_SAMPLES);
	suggest("a higher -F or a lower -c");
}

static void explain_spans(const struct gates *gates, const struct gate_status *status)
{
	const uint64_t mean = status->spans ? gates->threads.inside_ns / status->spans : 0;

	if (status->unsampled_spans)
		explain_unsampled(gates, status);
	explain_short_threads(gates);
	if (!status->spans && !status->unsampled_spans) {
		note(gates->matched & GATE_SPAN ?
			     "--only-in sampled nothing: such spans must come from this version of libperfmark, with $" GATE_ENVIRONMENT :
			     "--only-in sampled nothing: no span with such a name began");
	} else if (status->spans && mean < WORTHWHILE_COSTS * gates->cost_ns) {
		note("--only-in: the spans are too short for gating to pay: they ran for %.1f us on average, and switching takes %.1f us",
		     (double)mean / NSEC_PER_USEC, (double)gates->cost_ns / NSEC_PER_USEC);
		suggest("a span around several of them, or recording without --only-in");
	}
}

int gates_finish(struct gates *gates, struct record_totals *totals)
{
	struct gate_status status = {};

	if (gates->server)
		runtime_dir_read(&gates->server->dir, &status, sizeof(status));
	g_clear_pointer(&gates->server, gate_server_free);
	thread_events_finish(&gates->threads);
	totals->was_gated = gates->were_used;
	totals->sample_ring_size = gates->threads.overflowed_size;

	if (gates->actions & GATE_SPAN)
		explain_spans(gates, &status);
	if (gates->actions & ~gates->matched & GATE_START)
		note("no marker matched --start-on, whose pattern must cover the whole text");
	if (gates->actions & ~gates->matched & GATE_STOP)
		note("no marker matched --stop-on, whose pattern must cover the whole text");
	if (status.late_switches)
		note("%" PRIu64
		     " switches came after their marker's call had returned, since the program could not reach markrec in time",
		     status.late_switches);
	return gates->threads.error;
}
