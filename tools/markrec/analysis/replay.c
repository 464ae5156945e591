// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/fixups.h"
#include "analysis/replay.h"
#include "base/array.h"
#include "base/diagnostic.h"

/* Bounds the search for a phase, among pids that may have been reused. */
#define MAX_GENERATIONS 64

void replay_init(struct replay *replay, struct trace *trace, const struct observer *observer)
{
	*replay = (struct replay){
		.trace = trace,
		.observer = observer,
		.threads = g_hash_table_new(NULL, NULL),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.has_spans = trace->prescan.has_spans || !trace->is_prescanned,
		.fixups_left = trace->prescan.fixups->len,
	};
}

static bool admits(const struct replay *replay, uint32_t pid, uint32_t tid, uint64_t time)
{
	return replay_needs(replay, NEED_EVERYTHING) ||
	       filter_admits(&replay->trace->filter, pid, tid, time);
}

static struct process *process_get(struct replay *replay, uint32_t pid)
{
	struct process *process = g_hash_table_lookup(replay->processes, GUINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct process, 1);
		g_hash_table_insert(replay->processes, GUINT_TO_POINTER(pid), process);
	}
	return process;
}

static void process_reset(void *pid G_GNUC_UNUSED, void *data, void *replay)
{
	struct process *process = data;

	async_release(replay, process);
	g_clear_pointer(&process->phase, instance_unref);
}

static struct thread *thread_get(struct replay *replay, uint32_t pid, uint32_t tid)
{
	struct thread *thread = replay->last;

	if (!thread || thread->tid != tid)
		thread = g_hash_table_lookup(replay->threads, GUINT_TO_POINTER(tid));
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->pid = pid;
		thread->tid = tid;
		thread->process = process_get(replay, pid);
		thread->usage.time = replay->now;
		spans_init(thread);
		g_hash_table_insert(replay->threads, GUINT_TO_POINTER(tid), thread);
	}
	replay->last = thread;
	return thread;
}

static void thread_finish(void *tid G_GNUC_UNUSED, void *data, void *context)
{
	struct replay *replay = context;
	struct thread *thread = data;

	usage_advance(&thread->usage, replay->now);
	usage_forget_counters(&thread->usage);
	spans_release(replay, thread);
	async_settle(replay, thread);
	async_set_context(replay, thread, 0);
	replay->last = NULL;
	g_free(thread);
}

static void thread_forget(struct replay *replay, uint32_t tid)
{
	void *thread;

	if (g_hash_table_steal_extended(replay->threads, GUINT_TO_POINTER(tid), NULL, &thread))
		thread_finish(NULL, thread, replay);
}

struct instance *replay_begin(struct replay *replay, const struct thread *thread,
			      const struct marker *marker, struct instance *instance)
{
	instance->pid = thread->pid;
	instance->tid = thread->tid;
	if (instance->kind != INSTANCE_COMPLETE)
		instance->start = replay->now;
	instance->is_admitted = admits(replay, thread->pid, thread->tid, instance->start);
	instance->has_states = replay->trace->events.has_switches;
	instance->has_counts = true;
	if (marker) {
		instance->value = marker->value;
		instance->ordinal = replay->ordinal;
		if (replay->trace->group_by)
			labels_choose_group(replay, instance);
	}

	if (instance->depth >= MAX_DEPTH && !replay->trace->is_prescanned)
		replay->error = TRACE_AGAIN;
	if (instance->depth >= MAX_DEPTH && !replay->error) {
		note("spans are nested more than %d deep, at '%s'", MAX_DEPTH,
		     instance->name->text);
		suggest("an end for each begin, and fixed names");
		replay->error = -E2BIG;
	}
	return instance;
}

void replay_deliver(struct replay *replay, struct instance *instance)
{
	const struct observer *observer = replay->observer;

	instance->is_finished = true;
	instance->has_lost_records |=
		instance->kind != INSTANCE_COMPLETE && replay->lost_until > instance->start;
	instance->has_states &= !instance->has_lost_records && !instance->status;
	instance->has_counts &= !instance->status;
	if (!replay->error && observer->instance && instance->is_admitted)
		replay->error = observer->instance(observer->context, instance);
	costs_clear(&instance->costs);
	instance_unref(instance);
}

void replay_credit_child(const struct replay *replay, struct instance *around,
			 const struct instance *child, bool is_direct)
{
	if (!around || around->is_finished)
		return;

	if (is_direct)
		instance_add_child(around, child);
	if (replay_needs(replay, NEED_CONTENTS) && !child->status && !child->recursion)
		costs_add(&around->costs, (struct cost){ COST_CHILD, child->name, NULL, 1,
							 instance_duration(child) });
}

static struct span_context span_context_of(const struct thread *thread)
{
	return (struct span_context){ spans_innermost(thread), async_context(thread) };
}

static void on_mark(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	if (!replay->has_spans)
		spans_next_phase(replay, thread, marker);
	else if (replay_needs(replay, NEED_CONTENTS))
		span_context_add_cost(span_context_of(thread),
				      (struct cost){ COST_MARK,
						     template_of(replay->trace->names, marker),
						     NULL, 1, 0 });
}

static void on_gauge(const struct thread *thread)
{
	struct instance *around = span_context_innermost(span_context_of(thread));

	if (around)
		around->shares_group = true;
}

static void route_marker(struct replay *replay, struct thread *thread, const struct record *record)
{
	const struct marker *marker = &record->marker;

	switch (marker->kind) {
	case PERFMARK_KIND_MARK:
		on_mark(replay, thread, marker);
		break;
	case PERFMARK_KIND_BEGIN:
		spans_begin(replay, thread, marker);
		break;
	case PERFMARK_KIND_END:
		spans_end(replay, thread, marker);
		break;
	case PERFMARK_KIND_GAUGE:
		if (replay->trace->group_key)
			on_gauge(thread);
		break;
	case PERFMARK_KIND_LABEL:
	case PERFMARK_KIND_LABEL_U64:
		labels_take(replay, span_context_of(thread), marker);
		break;
	case PERFMARK_KIND_SPAN:
		spans_complete(replay, thread, record);
		break;
	case PERFMARK_KIND_ASYNC_BEGIN:
		async_begin(replay, thread, marker);
		break;
	case PERFMARK_KIND_ASYNC_END:
		async_end(replay, thread, marker);
		break;
	case PERFMARK_KIND_CONTEXT:
		async_set_context(replay, thread, marker->value);
		break;
	default:
		break;
	}
}

static void on_marker(struct replay *replay, const struct record *record)
{
	const struct observer *observer = replay->observer;
	struct thread *thread = thread_get(replay, record->pid, record->tid);
	const enum sequence_step step =
		sequence_take(&thread->sequence, record->marker.seq, replay->losses);

	if (step == SEQUENCE_RESTART) {
		thread_forget(replay, record->tid);
		thread = thread_get(replay, record->pid, record->tid);
		sequence_take(&thread->sequence, record->marker.seq, replay->losses);
	}

	replay->ordinal++;
	thread->last_marker = replay->now;
	usage_update(&thread->usage, record);
	async_settle(replay, thread);
	spans_fixup(replay, thread, step == SEQUENCE_GAP);
	route_marker(replay, thread, record);
	if (observer->marker && admits(replay, record->pid, record->tid, record->time))
		observer->marker(observer->context, record, span_context_of(thread));
}

static struct instance *shared_phase(struct replay *replay, const struct process *process)
{
	for (int up = 0; process && up < MAX_GENERATIONS; up++) {
		if (process->phase && !process->phase->is_finished)
			return process->phase;
		process = process->parent ? process_get(replay, process->parent) : NULL;
	}
	return NULL;
}

static void on_profile_sample(struct replay *replay, const struct thread *thread,
			      const struct record *record)
{
	const struct observer *observer = replay->observer;
	struct trace *trace = replay->trace;
	struct span_context where = span_context_of(thread);
	const struct stack *stack = NULL;

	if (!where.span && !replay->has_spans)
		where.span = shared_phase(replay, thread->process);
	if (where.span)
		where.span->samples++;
	if (where.async)
		where.async->samples++;

	if (replay_needs(replay, NEED_STACKS))
		stack = stacks_whole(&trace->stacks, trace->machine, record);
	else if (replay_needs(replay, NEED_FUNCTIONS))
		stack = stacks_leaf(&trace->stacks, trace->machine, record);
	if (stack)
		span_context_add_cost(where,
				      (struct cost){ COST_SAMPLE, stack, NULL, 1, record->period });
	if (observer->sample && admits(replay, record->pid, record->tid, record->time))
		observer->sample(observer->context, record, stack, where);
}

static void on_sample(struct replay *replay, const struct record *record)
{
	struct thread *thread = thread_get(replay, record->pid, record->tid);
	struct trace *trace = replay->trace;

	usage_update(&thread->usage, record);
	if (event_roles_in_profile(&trace->events, record->event))
		on_profile_sample(replay, thread, record);
	if (replay_needs(replay, NEED_WAITS) &&
	    attr_samples_off_cpu(&record->event->attr, record->event->name) &&
	    (spans_innermost(thread) || thread->context))
		thread->wait_stack = stacks_whole(&trace->stacks, trace->machine, record);
}

static void on_switch(struct replay *replay, const struct record *record)
{
	struct thread *thread = thread_get(replay, record->pid, record->tid);
	const bool was_blocked = thread->usage.state == STATE_BLOCKED;
	const struct span_context where = span_context_of(thread);
	const struct instance *inner = span_context_innermost(where);

	usage_update(&thread->usage, record);
	if (thread->usage.state != STATE_ON_CPU) {
		thread->left_cpu = replay->now;
		return;
	}
	if (was_blocked && inner && replay_needs(replay, NEED_WAITS))
		span_context_add_cost(
			where, (struct cost){ COST_WAIT, thread->wait_stack, inner->name, 1,
					      replay->now - MAX(thread->left_cpu, inner->start) });
	thread->wait_stack = NULL;
}

static void on_lifetime(struct replay *replay, const struct record *record)
{
	struct process *process;

	thread_forget(replay, record->tid);
	if (record->kind == RECORD_EXIT || record->pid != record->tid)
		return;

	process = process_get(replay, record->pid);
	process_reset(NULL, process, replay);
	if (record->kind == RECORD_FORK) {
		process->parent = record->parent.pid;
		spans_note_fork(thread_get(replay, record->parent.pid, record->parent.tid));
	}
}

static void advance(struct replay *replay, uint64_t time)
{
	const GArray *lost_windows = replay->trace->prescan.lost_windows;

	replay->now = MAX(replay->now, time);
	for (; replay->next_lost_window < lost_windows->len; replay->next_lost_window++) {
		const struct time_range *next =
			array_at(struct time_range, lost_windows, replay->next_lost_window);

		if (next->start >= replay->now)
			break;
		replay->lost_until = MAX(replay->lost_until, next->end);
	}
}

void replay_update(struct replay *replay, const struct record *record)
{
	if (record->kind != RECORD_MARKER)
		machine_update(replay->trace->machine, record);
	/* The last losses are written after the program has gone, and must not prolong a phase. */
	if (record->kind != RECORD_LOST && record->kind != RECORD_OTHER)
		advance(replay, record->time);

	if (record->kind == RECORD_MARKER)
		on_marker(replay, record);
	else if (record->kind == RECORD_SAMPLE)
		on_sample(replay, record);
	else if (record->kind == RECORD_SWITCH)
		on_switch(replay, record);
	else if (record_ends_thread(record))
		on_lifetime(replay, record);
	else if (record_loses_markers(record, replay->trace->file.header))
		replay->losses++;
}

int replay_finish(struct replay *replay)
{
	g_hash_table_foreach(replay->threads, thread_finish, replay);
	g_hash_table_foreach(replay->processes, process_reset, replay);
	g_hash_table_unref(replay->threads);
	g_hash_table_unref(replay->processes);
	return replay->error;
}
