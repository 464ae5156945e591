// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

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
	int wake_fd; /* the server has left work for the recording loop; -1 without a server */

	/* The newest marker that calls for a switch. A still newer switch overrules the marker. */
	struct {
		uint64_t time;
		bool on;
	} wanted;

	/* Guards what follows, and the sampling events, from the server's thread. */
	GMutex lock;
	unsigned int requested; /* the actions that a program has asked for */
	bool were_used;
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
	gates->wake_fd = -1;
	g_mutex_init(&gates->lock);
	thread_events_init(&gates->threads, evlist, options, &gates->lock);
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
	if (gates->wake_fd >= 0)
		close(gates->wake_fd);
	g_mutex_clear(&gates->lock);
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
				  gates->server->is_behind ? 0 : in_effect);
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
	bool found;

	g_mutex_lock(&gates->lock);
	found = switch_at(gates, name, on, clock_perf_now());
	g_mutex_unlock(&gates->lock);
	return found;
}

static void serve_thread(struct gates *gates, const struct gate_call *call)
{
	struct gate_reply reply = {};
	int fd;

	thread_events_drop(&gates->threads, call->pid, call->request.lost_id);
	/* A thread asks again after no answer, but never after an error. */
	if (thread_events_are_backed_up(&gates->threads))
		return;

	fd = thread_events_add(&gates->threads, call->pid, (pid_t)call->request.tid, &reply.id);
	reply.error = -MIN(fd, 0);
	if (!gate_server_answer(call, reply, fd))
		thread_events_drop(&gates->threads, call->pid, reply.id);
}

static void serve(void *context, const struct gate_call *call)
{
	struct gates *gates = context;
	const uint32_t action = call->request.action & gates->actions;
	bool wakes_loop;

	g_mutex_lock(&gates->lock);
	wakes_loop = action == GATE_SPAN || !gates->repeat_at;
	gates->requested |= action;
	if (action == GATE_SPAN) {
		serve_thread(gates, call);
	} else {
		if (action)
			switch_at(gates, NULL, action == GATE_START, clock_perf_now());
		gate_server_answer(call, (struct gate_reply){}, -1);
	}
	g_mutex_unlock(&gates->lock);
	if (wakes_loop)
		eventfd_write(gates->wake_fd, 1);
}

static int start_server(struct gates *gates)
{
	gates->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (gates->wake_fd < 0)
		return fail(-errno, "cannot start the gates' thread: %m");
	return gate_server_start(gates->server, serve, gates);
}

int gates_prepare(struct gates *gates)
{
	int err = 0;

	if (gates->actions && !gates->evlist->sample_events->len)
		return fail(-EINVAL, "%s switches sampling, and this recording takes no samples",
			    gates->actions & GATE_SPAN	? "--only-in" :
			    gates->actions & GATE_START ? "--start-on" :
							  "--stop-on");

	publish(gates);
	if (gates->actions & GATE_SPAN)
		err = thread_events_try(&gates->threads, &gates->cost_ns);
	return err || !gates->server ? err : start_server(gates);
}

void gates_add_fds(struct gates *gates, struct poll_set *polls)
{
	if (gates->server)
		poll_set_add(polls, gates->wake_fd);
	else if (gates->actions)
		poll_set_limit(polls, ATTACHED_POLL_MS);
	thread_events_add_fds(&gates->threads, polls);

	g_mutex_lock(&gates->lock);
	poll_set_until(polls, gates->repeat_at);
	g_mutex_unlock(&gates->lock);
}

void gates_update(struct gates *gates)
{
	if (gates->server)
		eventfd_read(gates->wake_fd, &(eventfd_t){ 0 });

	g_mutex_lock(&gates->lock);
	if (gates->wanted.time > gates->switched_at)
		switch_at(gates, NULL, gates->wanted.on, gates->wanted.time);

	/* A task that is forked during a switch can inherit the old state, so switch again. */
	if (gates->repeat_at && clock_perf_now() >= gates->repeat_at) {
		gates->repeat_at = 0;
		pointers_for_each(struct evsel, evsel, gates->evlist->sample_events)
			evsel_switch(evsel, evsel->enabled);
	}
	g_mutex_unlock(&gates->lock);
	thread_events_drain(&gates->threads);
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
	} else if (reason == ECONNRESET) {
		why = "too many threads began while markrec waited for its output";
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

static void finish_server(struct gates *gates, struct gate_status *status)
{
	gate_server_finish(gates->server, status);
	gates->matched |= gates->requested;
	if (gates->server->stalls) {
		note("a gate held the program up until its timeout %" PRIu64
		     " times, since markrec was stopped or had no CPU",
		     gates->server->stalls);
		suggest("a PERFMARK_GATE_TIMEOUT_MS above 50, if exact gates matter more than delays");
	}
	g_clear_pointer(&gates->server, gate_server_free);
}

int gates_finish(struct gates *gates, struct record_totals *totals)
{
	struct gate_status status = {};

	if (gates->server)
		finish_server(gates, &status);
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
