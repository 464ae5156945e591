// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "analysis/fixups.h"
#include "analysis/replay.h"
#include "base/array.h"

struct frame {
	struct instance *instance;
	struct instance *async; /* the context at its begin, which its ancestry keeps alive */
	struct thread_usage since;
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

static struct frame *push(struct replay *replay, struct thread *thread, enum instance_kind kind,
			  const struct name *name, const struct marker *marker)
{
	struct instance *instance = instance_new(kind, name, parent_now(thread));

	if (thread->depth == thread->frames->len)
		g_array_set_size(thread->frames, thread->depth + 1);
	*frame_at(thread, thread->depth++) = (struct frame){
		.instance = instance,
		.async = async_context(thread),
		.since = thread->usage,
		.missing = thread->sequence.missing,
	};
	replay_begin(replay, thread, marker, instance);
	return top(thread);
}

static void pop(struct replay *replay, struct thread *thread)
{
	const struct frame *frame = top(thread);
	struct instance *instance = frame->instance, *async = frame->async, *outer;

	instance->end = replay->now;
	usage_add_times(&frame->since, &thread->usage, instance);
	usage_add_counts(&frame->since, &thread->usage, instance);
	if (thread->sequence.missing > frame->missing && instance->ordinal)
		instance->status = SPAN_DAMAGED;
	thread->depth--;

	outer = spans_innermost(thread);
	if (outer) {
		outer->samples += instance->samples;
		costs_merge(&outer->costs, instance->costs);
	}
	replay_credit_child(replay, outer, instance, true);
	replay_credit_child(replay, async, instance, instance->parent == async);
	replay_deliver(replay, instance);
}

/* Above a span that ends there should be only those that never do. */
static void pop_down_to(struct replay *replay, struct thread *thread, unsigned int index)
{
	while (thread->depth > index + 1) {
		if (!top(thread)->instance->status)
			top(thread)->instance->status = SPAN_UNENDED;
		pop(replay, thread);
	}
	pop(replay, thread);
}

static const struct fixup *fixup_due(const struct replay *replay)
{
	const GArray *fixups = replay->trace->prescan.fixups;
	const struct fixup *next = replay->fixups_left ?
					   array_at(struct fixup, fixups, replay->fixups_left - 1) :
					   NULL;

	return next && next->ordinal <= replay->ordinal ? next : NULL;
}

void spans_fixup(struct replay *replay, struct thread *thread, bool after_gap)
{
	/* Their ends were in the gap, so what follows is not inside them. */
	while (after_gap && top(thread) && top(thread)->never_ends &&
	       top(thread)->instance->status != SPAN_OPEN)
		pop(replay, thread);

	for (const struct fixup *fixup; (fixup = fixup_due(replay)) && fixup->missing;
	     replay->fixups_left--)
		push(replay, thread, INSTANCE_SPAN, fixup->missing, NULL)->instance->status =
			fixup->status;
}

/* A new begin takes the place of one of its name that never ends, instead of nesting in it. */
static void drop_doubled(struct replay *replay, struct thread *thread, const struct name *name)
{
	for (unsigned int i = thread->depth; i-- > 0 && frame_at(thread, i)->never_ends;) {
		if (frame_at(thread, i)->instance->name == name) {
			pop_down_to(replay, thread, i);
			return;
		}
	}
}

void spans_begin(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	const struct fixup *fixup = fixup_due(replay);
	const struct name *name = marker_intern(replay->trace->names, marker);
	struct frame *frame;

	drop_doubled(replay, thread, name);
	frame = push(replay, thread, INSTANCE_SPAN, name, marker);
	if (fixup) {
		frame->never_ends = true;
		frame->instance->status = fixup->status;
		replay->fixups_left--;
	}
}

void spans_end(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	const struct name *name;

	for (unsigned int i = thread->depth; i-- > 0;) {
		const struct frame *frame = frame_at(thread, i);

		if (!frame->never_ends &&
		    name_is(frame->instance->name, marker->text, marker->text_len)) {
			pop_down_to(replay, thread, i);
			return;
		}
	}

	name = marker_intern(replay->trace->names, marker);
	push(replay, thread, INSTANCE_SPAN, name, NULL)->instance->status =
		thread->sequence.missing ? SPAN_DAMAGED : SPAN_STRAY;
	pop(replay, thread);
}

/* Unless told otherwise, stock perf stamps records by another clock than the span's own. */
static uint64_t complete_span_end(const struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;

	return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ? record->marker.end_ns :
								       record->time;
}

void spans_complete(struct replay *replay, struct thread *thread, const struct record *record)
{
	const struct marker *marker = &record->marker;
	const uint64_t end = complete_span_end(record);
	const uint64_t length = marker->end_ns - MIN(marker->start_ns, marker->end_ns);
	const uint64_t start = end - MIN(length, end);
	struct instance *parent = parent_now(thread), *instance;

	/* A wait in a queue is told by a span that it came before. */
	while (parent && parent->start > start)
		parent = parent->parent;

	instance = instance_new(INSTANCE_COMPLETE, marker_intern(replay->trace->names, marker),
				parent);
	instance->start = start;
	instance->end = end;
	replay_begin(replay, thread, marker, instance);
	instance->has_states = false;
	instance->has_counts = false;
	replay_credit_child(replay, parent, instance, true);
	replay_deliver(replay, instance);
}

void spans_next_phase(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	const struct name *name = templates_phase(replay->trace->prescan.templates, marker);
	struct process *process = thread->process;

	if (top(thread))
		pop(replay, thread);
	instance_unref(process->phase);
	process->phase = instance_ref(push(replay, thread, INSTANCE_PHASE, name, marker)->instance);
}

void spans_note_fork(const struct thread *thread)
{
	for (unsigned int i = 0; i < thread->depth; i++) {
		struct instance *instance = frame_at(thread, i)->instance;

		instance->has_forked |= instance->kind == INSTANCE_SPAN;
	}
}

void spans_release(struct replay *replay, struct thread *thread)
{
	const uint64_t last_loss = replay->trace->prescan.last_marker_loss;

	while (top(thread)) {
		struct instance *instance = top(thread)->instance;

		/* The last phase ends with its thread, unless its next marker may have been lost. */
		if (instance->kind == INSTANCE_SPAN && !instance->status)
			instance->status = SPAN_OPEN;
		if (last_loss >= thread->last_marker && last_loss &&
		    (!instance->status || instance->status == SPAN_OPEN))
			instance->status = SPAN_DAMAGED;
		pop(replay, thread);
	}
	g_array_unref(thread->frames);
}
