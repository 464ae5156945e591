// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "record/gates/gates.h"
#include "record/gates/server.h"
#include "record/gates/thread_events.h"

/* A program that we did not launch cannot call us, so we must find its markers in the rings. */
#define ATTACHED_POLL_MS 1

/* In spans shorter than this many switchings, sampling all the time disturbs less. */
#define WORTHWHILE_COSTS 4

#define MANY_THREADS 16
#define FEW_SAMPLES 4

#define REPEAT_NS (20 * NSEC_PER_MSEC)

struct gates {
	const struct gate_rules *rules;
	unsigned int actions; /* that the rules have */
	unsigned int matched; /* of those, the ones that a marker has called for */
	struct perf_events *events;
	struct gate_server *server; /* NULL without rules, or without a launched program */
	struct thread_samplers threads;
	uint64_t cost_ns;
	bool were_used;

	/* The newest marker that calls for a switch. A switch that is newer still overrules it. */
	struct {
		uint64_t time;
		bool on;
	} wish;
	uint64_t switched_at;
	uint64_t repeat_at; /* or 0 */
};

static void see_marker(void *context, const struct marker *marker, uint64_t time)
{
	struct gates *gates = context;
	const unsigned int actions =
		gate_match(gates->rules, marker->kind, marker->text, marker->text_len);

	gates->matched |= actions;
	if (actions & (GATE_START | GATE_STOP) && time > gates->wish.time) {
		gates->wish.time = time;
		gates->wish.on = actions & GATE_START;
	}
}

int gates_new(struct gates **result, const struct capture_options *options,
	      struct perf_events *events)
{
	struct gates *gates = g_new0(struct gates, 1);

	*result = gates;
	gates->rules = &options->gates;
	gates->actions = gate_rules_actions(gates->rules);
	gates->events = events;
	gates->were_used = gates->actions || options->starts_disabled;
	thread_samplers_init(&gates->threads, events, options);
	if (!gates->actions)
		return 0;

	events->intake->tap = (struct marker_tap){ see_marker, gates };
	return options->target.kind == TARGET_COMMAND ?
		       gate_server_open(&gates->server, gates->rules) :
		       0;
}

void gates_free(struct gates *gates)
{
	if (!gates)
		return;

	gate_server_free(gates->server);
	thread_samplers_release(&gates->threads);
	g_free(gates);
}

const char *gates_address(const struct gates *gates)
{
	return gates->server ? gate_server_address(gates->server) : NULL;
}

static void publish(const struct gates *gates)
{
	uint32_t in_effect = GATE_START | GATE_STOP;

	pointers_for_each(struct source, sampler, gates->events->samplers)
		in_effect &= sampler->enabled ? GATE_START : GATE_STOP;
	if (gates->server)
		gate_server_publish(gates->server, in_effect);
}

int gates_prepare(struct gates *gates)
{
	if (gates->actions && !gates->events->samplers->len)
		return fail(-EINVAL, "%s switches sampling, and this recording takes no samples",
			    gates->actions & GATE_SPAN	? "--only-in" :
			    gates->actions & GATE_START ? "--start-on" :
							  "--stop-on");

	publish(gates);
	return gates->actions & GATE_SPAN ? thread_samplers_try(&gates->threads, &gates->cost_ns) :
					    0;
}

static bool switch_at(struct gates *gates, const char *name, bool on, uint64_t time)
{
	bool found = !name;

	pointers_for_each(struct source, sampler, gates->events->samplers) {
		if (name && event_name_match(sampler->name, name) != NAME_IS_SAME)
			continue;
		found = true;
		if (sampler->enabled == on)
			continue;
		source_switch(sampler, on);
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

void gates_add_waits(const struct gates *gates, struct waits *waits)
{
	if (gates->server)
		gate_server_add_waits(gates->server, waits);
	else if (gates->actions)
		waits_limit(waits, ATTACHED_POLL_MS);
	thread_samplers_add_waits(&gates->threads, waits);
	waits_until(waits, gates->repeat_at);
}

static void serve_sampler(struct gates *gates, const struct gate_call *call)
{
	struct gate_reply reply = {};
	int fd;

	thread_samplers_remove(&gates->threads, call->pid, call->request.lost_id);
	fd = thread_samplers_add(&gates->threads, call->pid, (pid_t)call->request.tid, &reply.id);
	reply.error = -MIN(fd, 0);
	if (!gate_server_answer(gates->server, call, reply, fd))
		thread_samplers_remove(&gates->threads, call->pid, reply.id);
}

static void serve(struct gates *gates)
{
	g_autoptr(GArray) calls = array_of(struct gate_call);

	gate_server_collect(gates->server, calls);
	array_for_each(const struct gate_call, call, calls) {
		const uint32_t action = call->request.action & gates->actions;

		gates->matched |= action;
		if (action == GATE_SPAN) {
			serve_sampler(gates, call);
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
	if (gates->wish.time > gates->switched_at)
		switch_at(gates, NULL, gates->wish.on, gates->wish.time);
	thread_samplers_drain(&gates->threads);

	/* A task that is being born during a switch can inherit the state from before it. */
	if (gates->repeat_at && clock_perf_now() >= gates->repeat_at) {
		gates->repeat_at = 0;
		pointers_for_each(struct source, sampler, gates->events->samplers)
			source_switch(sampler, sampler->enabled);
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
		why = "the program had changed its user or its root folder";
	} else if (reason == ETIMEDOUT || reason == EAGAIN) {
		why = "markrec did not answer in time";
	} else if (reason == ECHILD) {
		why = "they were in a child that fork() did not make";
	}
	note("--only-in: %" PRIu64 " spans went unsampled: %s", status->unsampled_spans, why);
	if (gates->threads.refused)
		note("--only-in: %" PRIu64 " threads got no sampler", gates->threads.refused);
	if (remedy)
		suggest("%s", remedy);
}

/* Each new sampler is a whole period from its first sample, so a thread's start is never seen. */
static void explain_short_threads(const struct gates *gates)
{
	const struct source *sampler = g_ptr_array_index(gates->events->samplers, 0);
	const uint64_t threads = gates->threads.opened;

	if (threads < MANY_THREADS || sampler->written >= FEW_SAMPLES * threads)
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

int gates_finish(struct gates *gates, struct capture_totals *totals)
{
	struct gate_status status = {};

	if (gates->server)
		status = gate_server_status(gates->server);
	g_clear_pointer(&gates->server, gate_server_free);
	thread_samplers_finish(&gates->threads);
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
		     " switches came after their marker's call had returned, since it could not reach markrec in time",
		     status.late_switches);
	return gates->threads.error;
}
