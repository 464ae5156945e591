// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "analysis/repairs.h"
#include "analysis/tracker.h"
#include "base/array.h"

struct frame {
	struct instance *instance;
	struct instance *async; /* the context at its begin, which its ancestry keeps alive */
	struct meter since;
	uint64_t missing;
	bool never_ends;
};

void spans_init(struct thread *thread)
{
	thread->frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
}

static struct frame *frame_at(const struct thread *thread, unsigned int index)
{
	return array_at(struct frame, thread->frames, index);
}

static struct frame *top(const struct thread *thread)
{
	return thread->depth ? frame_at(thread, thread->depth - 1) : NULL;
}

struct instance *spans_innermost(const struct thread *thread)
{
	return thread->depth ? top(thread)->instance : NULL;
}

/* A context that was set inside the innermost span, as by a worker's loop, is nearer than it. */
static struct instance *parent_now(const struct thread *thread)
{
	struct instance *async = async_context(thread);

	return async && (!top(thread) || top(thread)->async != async) ? async :
									spans_innermost(thread);
}

static struct frame *push(struct tracker *tracker, struct thread *thread, enum instance_kind kind,
			  const struct name *name, const struct marker *marker)
{
	struct instance *instance = instance_new(kind, name, parent_now(thread));

	if (thread->depth == thread->frames->len)
		g_array_set_size(thread->frames, thread->depth + 1);
	*frame_at(thread, thread->depth++) = (struct frame){
		.instance = instance,
		.async = async_context(thread),
		.since = thread->meter,
		.missing = thread->sequence.missing,
	};
	tracker_begin(tracker, thread, marker, instance);
	return top(thread);
}

static void pop(struct tracker *tracker, struct thread *thread)
{
	const struct frame *frame = top(thread);
	struct instance *instance = frame->instance, *async = frame->async, *outer;

	instance->end = tracker->now;
	meter_charge_times(&frame->since, &thread->meter, instance);
	meter_charge_counts(&frame->since, &thread->meter, instance);
	if (thread->sequence.missing > frame->missing && instance->ordinal)
		instance->flaw = FLAW_DAMAGED;
	thread->depth--;

	outer = spans_innermost(thread);
	if (outer) {
		outer->samples += instance->samples;
		charges_merge(&outer->charges, instance->charges);
	}
	tracker_credit_child(tracker, outer, instance, true);
	tracker_credit_child(tracker, async, instance, instance->parent == async);
	tracker_deliver(tracker, instance);
}

/* Above a span that ends there should be only those that never do. */
static void pop_down_to(struct tracker *tracker, struct thread *thread, unsigned int index)
{
	while (thread->depth > index + 1) {
		if (!top(thread)->instance->flaw)
			top(thread)->instance->flaw = FLAW_UNENDED;
		pop(tracker, thread);
	}
	pop(tracker, thread);
}

static const struct repair *repair_due(const struct tracker *tracker)
{
	const GArray *repairs = tracker->study->survey.repairs;
	const struct repair *next = tracker->repairs_left ? array_at(struct repair, repairs,
								     tracker->repairs_left - 1) :
							    NULL;

	return next && next->ordinal <= tracker->ordinal ? next : NULL;
}

void spans_repair(struct tracker *tracker, struct thread *thread, bool after_gap)
{
	/* Their ends were in the gap, so what follows is not inside them. */
	while (after_gap && top(thread) && top(thread)->never_ends &&
	       top(thread)->instance->flaw != FLAW_OPEN)
		pop(tracker, thread);

	for (const struct repair *repair; (repair = repair_due(tracker)) && repair->missing;
	     tracker->repairs_left--)
		push(tracker, thread, INSTANCE_SPAN, repair->missing, NULL)->instance->flaw =
			repair->flaw;
}

/* A new begin takes the place of one of its name that never ends, instead of nesting in it. */
static void drop_doubled(struct tracker *tracker, struct thread *thread, const struct name *name)
{
	for (unsigned int i = thread->depth; i-- > 0 && frame_at(thread, i)->never_ends;) {
		if (frame_at(thread, i)->instance->name == name) {
			pop_down_to(tracker, thread, i);
			return;
		}
	}
}

void spans_begin(struct tracker *tracker, struct thread *thread, const struct marker *marker)
{
	const struct repair *repair = repair_due(tracker);
	const struct name *name = marker_intern(tracker->study->names, marker);
	struct frame *frame;

	drop_doubled(tracker, thread, name);
	frame = push(tracker, thread, INSTANCE_SPAN, name, marker);
	if (repair) {
		frame->never_ends = true;
		frame->instance->flaw = repair->flaw;
		tracker->repairs_left--;
	}
}

void spans_end(struct tracker *tracker, struct thread *thread, const struct marker *marker)
{
	const struct name *name;

	for (unsigned int i = thread->depth; i-- > 0;) {
		const struct frame *frame = frame_at(thread, i);

		if (!frame->never_ends &&
		    name_is(frame->instance->name, marker->text, marker->text_len)) {
			pop_down_to(tracker, thread, i);
			return;
		}
	}

	name = marker_intern(tracker->study->names, marker);
	push(tracker, thread, INSTANCE_SPAN, name, NULL)->instance->flaw =
		thread->sequence.missing ? FLAW_DAMAGED : FLAW_STRAY;
	pop(tracker, thread);
}

/* Unless told otherwise, stock perf stamps records by another clock than the span's own. */
static uint64_t told_end(const struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;

	return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ? record->marker.end_ns :
								       record->time;
}

void spans_tell(struct tracker *tracker, struct thread *thread, const struct record *record)
{
	const struct marker *marker = &record->marker;
	const uint64_t end = told_end(record);
	const uint64_t length = marker->end_ns - MIN(marker->start_ns, marker->end_ns);
	const uint64_t start = end - MIN(length, end);
	struct instance *parent = parent_now(thread), *instance;

	/* A wait in a queue is told by a span that it came before. */
	while (parent && parent->start > start)
		parent = parent->parent;

	instance =
		instance_new(INSTANCE_TOLD, marker_intern(tracker->study->names, marker), parent);
	instance->start = start;
	instance->end = end;
	tracker_begin(tracker, thread, marker, instance);
	instance->has_parts = false;
	instance->has_counts = false;
	tracker_credit_child(tracker, parent, instance, true);
	tracker_deliver(tracker, instance);
}

void spans_next_phase(struct tracker *tracker, struct thread *thread, const struct marker *marker)
{
	const struct name *name = patterns_phase(tracker->study->survey.patterns, marker);
	struct process *process = thread->process;

	if (top(thread))
		pop(tracker, thread);
	instance_unref(process->phase);
	process->phase =
		instance_ref(push(tracker, thread, INSTANCE_PHASE, name, marker)->instance);
}

void spans_note_fork(const struct thread *thread)
{
	for (unsigned int i = 0; i < thread->depth; i++) {
		struct instance *instance = frame_at(thread, i)->instance;

		instance->has_forked |= instance->kind == INSTANCE_SPAN;
	}
}

void spans_release(struct tracker *tracker, struct thread *thread)
{
	const uint64_t last_loss = tracker->study->survey.last_marker_loss;

	while (top(thread)) {
		struct instance *instance = top(thread)->instance;

		/* The last phase ends with its thread, unless its next marker may have been lost. */
		if (instance->kind == INSTANCE_SPAN && !instance->flaw)
			instance->flaw = FLAW_OPEN;
		if (last_loss >= thread->last_marker && last_loss &&
		    (!instance->flaw || instance->flaw == FLAW_OPEN))
			instance->flaw = FLAW_DAMAGED;
		pop(tracker, thread);
	}
	g_array_unref(thread->frames);
}
