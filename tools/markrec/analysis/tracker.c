// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/repairs.h"
#include "analysis/tracker.h"
#include "base/array.h"
#include "base/diagnostic.h"

/* Bounds the search for a phase, among pids that may have been reused. */
#define MAX_GENERATIONS 64

void tracker_init(struct tracker *tracker, struct study *study, const struct observer *observer)
{
	*tracker = (struct tracker){
		.study = study,
		.observer = observer,
		.threads = g_hash_table_new(NULL, NULL),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.has_spans = study->survey.has_spans || !study->is_surveyed,
		.repairs_left = study->survey.repairs->len,
	};
}

static bool admits(const struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time)
{
	return tracker_needs(tracker, NEED_EVERYTHING) ||
	       filter_admits(&tracker->study->filter, pid, tid, time);
}

static struct process *process_get(struct tracker *tracker, uint32_t pid)
{
	struct process *process = g_hash_table_lookup(tracker->processes, GUINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct process, 1);
		g_hash_table_insert(tracker->processes, GUINT_TO_POINTER(pid), process);
	}
	return process;
}

static void process_reset(void *pid G_GNUC_UNUSED, void *data, void *tracker)
{
	struct process *process = data;

	async_release(tracker, process);
	g_clear_pointer(&process->phase, instance_unref);
}

static struct thread *thread_get(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tracker->last;

	if (!thread || thread->tid != tid)
		thread = g_hash_table_lookup(tracker->threads, GUINT_TO_POINTER(tid));
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->pid = pid;
		thread->tid = tid;
		thread->process = process_get(tracker, pid);
		thread->meter.time = tracker->now;
		spans_init(thread);
		g_hash_table_insert(tracker->threads, GUINT_TO_POINTER(tid), thread);
	}
	tracker->last = thread;
	return thread;
}

static void thread_finish(void *tid G_GNUC_UNUSED, void *data, void *context)
{
	struct tracker *tracker = context;
	struct thread *thread = data;

	meter_advance(&thread->meter, tracker->now);
	meter_forget_counters(&thread->meter);
	spans_release(tracker, thread);
	async_settle(tracker, thread);
	async_set_context(tracker, thread, 0);
	tracker->last = NULL;
	g_free(thread);
}

static void thread_forget(struct tracker *tracker, uint32_t tid)
{
	void *thread;

	if (g_hash_table_steal_extended(tracker->threads, GUINT_TO_POINTER(tid), NULL, &thread))
		thread_finish(NULL, thread, tracker);
}

struct instance *tracker_begin(struct tracker *tracker, const struct thread *thread,
			       const struct marker *marker, struct instance *instance)
{
	instance->pid = thread->pid;
	instance->tid = thread->tid;
	if (instance->kind != INSTANCE_TOLD)
		instance->start = tracker->now;
	instance->is_admitted = admits(tracker, thread->pid, thread->tid, instance->start);
	instance->has_parts = tracker->study->events.has_switches;
	instance->has_counts = true;
	if (marker) {
		instance->value = marker->value;
		instance->ordinal = tracker->ordinal;
		if (tracker->study->group_by)
			labels_choose_group(tracker, instance);
	}

	if (instance->depth >= MAX_DEPTH && !tracker->study->is_surveyed)
		tracker->error = STUDY_AGAIN;
	if (instance->depth >= MAX_DEPTH && !tracker->error) {
		note("spans are nested more than %d deep, at '%s'", MAX_DEPTH,
		     instance->name->text);
		suggest("an end for each begin, and fixed names");
		tracker->error = -E2BIG;
	}
	return instance;
}

void tracker_deliver(struct tracker *tracker, struct instance *instance)
{
	const struct observer *observer = tracker->observer;

	instance->is_finished = true;
	instance->is_blind |=
		instance->kind != INSTANCE_TOLD && tracker->blind_until > instance->start;
	instance->has_parts &= !instance->is_blind && !instance->flaw;
	instance->has_counts &= !instance->flaw;
	if (!tracker->error && observer->instance && instance->is_admitted)
		tracker->error = observer->instance(observer->context, instance);
	charges_clear(&instance->charges);
	instance_unref(instance);
}

void tracker_credit_child(const struct tracker *tracker, struct instance *around,
			  const struct instance *child, bool is_direct)
{
	if (!around || around->is_finished)
		return;

	if (is_direct)
		instance_add_child(around, child);
	if (tracker_needs(tracker, NEED_CONTENTS) && !child->flaw && !child->recursion)
		charges_add(&around->charges, (struct charge){ CHARGE_CHILD, child->name, NULL, 1,
							       instance_duration(child) });
}

static struct place place_of(const struct thread *thread)
{
	return (struct place){ spans_innermost(thread), async_context(thread) };
}

static void on_mark(struct tracker *tracker, struct thread *thread, const struct marker *marker)
{
	if (!tracker->has_spans)
		spans_next_phase(tracker, thread, marker);
	else if (tracker_needs(tracker, NEED_CONTENTS))
		place_charge(place_of(thread),
			     (struct charge){ CHARGE_MARK,
					      pattern_of(tracker->study->names, marker), NULL, 1,
					      0 });
}

static void on_gauge(const struct thread *thread)
{
	struct instance *around = place_innermost(place_of(thread));

	if (around)
		around->shares_group = true;
}

static void route_marker(struct tracker *tracker, struct thread *thread,
			 const struct record *record)
{
	const struct marker *marker = &record->marker;

	switch (marker->kind) {
	case PERFMARK_KIND_MARK:
		on_mark(tracker, thread, marker);
		break;
	case PERFMARK_KIND_BEGIN:
		spans_begin(tracker, thread, marker);
		break;
	case PERFMARK_KIND_END:
		spans_end(tracker, thread, marker);
		break;
	case PERFMARK_KIND_GAUGE:
		if (tracker->study->group_key)
			on_gauge(thread);
		break;
	case PERFMARK_KIND_LABEL:
	case PERFMARK_KIND_LABEL_U64:
		labels_take(tracker, place_of(thread), marker);
		break;
	case PERFMARK_KIND_SPAN:
		spans_tell(tracker, thread, record);
		break;
	case PERFMARK_KIND_ASYNC_BEGIN:
		async_begin(tracker, thread, marker);
		break;
	case PERFMARK_KIND_ASYNC_END:
		async_end(tracker, thread, marker);
		break;
	case PERFMARK_KIND_CONTEXT:
		async_set_context(tracker, thread, marker->value);
		break;
	default:
		break;
	}
}

static void on_marker(struct tracker *tracker, const struct record *record)
{
	const struct observer *observer = tracker->observer;
	struct thread *thread = thread_get(tracker, record->pid, record->tid);
	const enum sequence_step step =
		sequence_take(&thread->sequence, record->marker.seq, tracker->losses);

	if (step == SEQUENCE_RESTART) {
		thread_forget(tracker, record->tid);
		thread = thread_get(tracker, record->pid, record->tid);
		sequence_take(&thread->sequence, record->marker.seq, tracker->losses);
	}

	tracker->ordinal++;
	thread->last_marker = tracker->now;
	meter_update(&thread->meter, record);
	async_settle(tracker, thread);
	spans_repair(tracker, thread, step == SEQUENCE_GAP);
	route_marker(tracker, thread, record);
	if (observer->marker && admits(tracker, record->pid, record->tid, record->time))
		observer->marker(observer->context, record, place_of(thread));
}

static struct instance *shared_phase(struct tracker *tracker, const struct process *process)
{
	for (int up = 0; process && up < MAX_GENERATIONS; up++) {
		if (process->phase && !process->phase->is_finished)
			return process->phase;
		process = process->parent ? process_get(tracker, process->parent) : NULL;
	}
	return NULL;
}

static void on_profile_sample(struct tracker *tracker, const struct thread *thread,
			      const struct record *record)
{
	const struct observer *observer = tracker->observer;
	struct study *study = tracker->study;
	struct place place = place_of(thread);
	const struct stack *stack = NULL;

	if (!place.span && !tracker->has_spans)
		place.span = shared_phase(tracker, thread->process);
	if (place.span)
		place.span->samples++;
	if (place.async)
		place.async->samples++;

	if (tracker_needs(tracker, NEED_STACKS))
		stack = stacks_whole(&study->stacks, study->machine, record);
	else if (tracker_needs(tracker, NEED_FUNCTIONS))
		stack = stacks_leaf(&study->stacks, study->machine, record);
	if (stack)
		place_charge(place,
			     (struct charge){ CHARGE_SAMPLE, stack, NULL, 1, record->period });
	if (observer->sample && admits(tracker, record->pid, record->tid, record->time))
		observer->sample(observer->context, record, stack, place);
}

static void on_sample(struct tracker *tracker, const struct record *record)
{
	struct thread *thread = thread_get(tracker, record->pid, record->tid);
	struct study *study = tracker->study;

	meter_update(&thread->meter, record);
	if (events_in_profile(&study->events, record->event))
		on_profile_sample(tracker, thread, record);
	if (tracker_needs(tracker, NEED_WAITS) && event_shows_waits(record->event) &&
	    (spans_innermost(thread) || thread->context))
		thread->wait_stack = stacks_whole(&study->stacks, study->machine, record);
}

static void on_switch(struct tracker *tracker, const struct record *record)
{
	struct thread *thread = thread_get(tracker, record->pid, record->tid);
	const bool was_blocked = thread->meter.state == PART_BLOCKED;
	const struct place place = place_of(thread);
	const struct instance *inner = place_innermost(place);

	meter_update(&thread->meter, record);
	if (thread->meter.state != PART_ON_CPU) {
		thread->left_cpu = tracker->now;
		return;
	}
	if (was_blocked && inner && tracker_needs(tracker, NEED_WAITS))
		place_charge(place,
			     (struct charge){ CHARGE_WAIT, thread->wait_stack, inner->name, 1,
					      tracker->now - MAX(thread->left_cpu, inner->start) });
	thread->wait_stack = NULL;
}

static void on_lifetime(struct tracker *tracker, const struct record *record)
{
	struct process *process;

	thread_forget(tracker, record->tid);
	if (record->kind == RECORD_EXIT || record->pid != record->tid)
		return;

	process = process_get(tracker, record->pid);
	process_reset(NULL, process, tracker);
	if (record->kind == RECORD_FORK) {
		process->parent = record->parent.pid;
		spans_note_fork(thread_get(tracker, record->parent.pid, record->parent.tid));
	}
}

static void advance(struct tracker *tracker, uint64_t time)
{
	const GArray *blind = tracker->study->survey.blind;

	tracker->now = MAX(tracker->now, time);
	for (; tracker->next_blind < blind->len; tracker->next_blind++) {
		const struct stretch *next = array_at(struct stretch, blind, tracker->next_blind);

		if (next->start >= tracker->now)
			break;
		tracker->blind_until = MAX(tracker->blind_until, next->end);
	}
}

void tracker_update(struct tracker *tracker, const struct record *record)
{
	if (record->kind != RECORD_MARKER)
		machine_update(tracker->study->machine, record);
	/* The last losses are written after the program has gone, and must not prolong a phase. */
	if (record->kind != RECORD_LOST && record->kind != RECORD_OTHER)
		advance(tracker, record->time);

	if (record->kind == RECORD_MARKER)
		on_marker(tracker, record);
	else if (record->kind == RECORD_SAMPLE)
		on_sample(tracker, record);
	else if (record->kind == RECORD_SWITCH)
		on_switch(tracker, record);
	else if (record_ends_thread(record))
		on_lifetime(tracker, record);
	else if (record_loses_markers(record, tracker->study->file.header))
		tracker->losses++;
}

int tracker_finish(struct tracker *tracker)
{
	g_hash_table_foreach(tracker->threads, thread_finish, tracker);
	g_hash_table_foreach(tracker->processes, process_reset, tracker);
	g_hash_table_unref(tracker->threads);
	g_hash_table_unref(tracker->processes);
	return tracker->error;
}
