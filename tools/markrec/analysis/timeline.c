// SPDX-License-Identifier: GPL-2.0
#include "analysis/timeline.h"
#include "base/array.h"
#include "base/clock.h"

static struct track *track_make(struct timeline *timeline, uint32_t pid, uint32_t tid)
{
	struct track *track = intern_set_get(&timeline->tracks,
					     KEY(GUINT_TO_POINTER(pid), GUINT_TO_POINTER(tid)));

	if (!track->samples) {
		track->pid = pid;
		track->tid = tid;
		track->index = timeline->tracks.all->len - 1;
		track->samples = array_of(struct track_sample);
	}
	return track;
}

/* A thread may name itself at any time, and the last name stands. */
static void track_rename(const struct timeline *timeline, struct track *track)
{
	g_strlcpy(track->comm, machine_comm(timeline->trace->machine, track->pid, track->tid),
		  sizeof(track->comm));
}

static struct track *track_get(struct timeline *timeline, uint32_t pid, uint32_t tid)
{
	struct track *track = track_make(timeline, pid, tid);

	if (!track->main) {
		struct track *main_track = track_make(timeline, pid, pid);

		main_track->main = main_track;
		track->main = main_track;
		track_rename(timeline, main_track);
	}
	track_rename(timeline, track);
	return track;
}

static int on_instance(void *context, struct instance *instance)
{
	const bool nests = instance->kind == SPAN_SYNC || instance->kind == SPAN_PHASE;
	struct timeline *timeline = context;

	if (!timeline->span || instance_within(instance, timeline->span))
		timeline->take(timeline->context,
			       &(struct timeline_entry){
				       .kind = nests ? ENTRY_SPAN : ENTRY_OVERLAPPING_SPAN,
				       .track = track_get(timeline, instance->pid, instance->tid),
				       .text = instance->name->text,
				       .len = instance->name->len,
				       .start = instance->start,
				       .end = instance->end,
				       .value = instance->value,
				       .instance = instance,
			       });
	return 0;
}

static bool is_wanted(const struct timeline *timeline, struct span_context where)
{
	return !timeline->span || span_context_within(where, timeline->span);
}

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	const struct marker *marker = &record->marker;
	const bool is_gauge = marker->kind == PERFMARK_KIND_GAUGE;
	struct timeline *timeline = context;

	if ((is_gauge || marker->kind == PERFMARK_KIND_MARK) && is_wanted(timeline, where))
		timeline->take(timeline->context,
			       &(struct timeline_entry){
				       .kind = is_gauge ? ENTRY_GAUGE : ENTRY_MARK,
				       .track = track_get(timeline, record->pid, record->tid),
				       .text = marker->text,
				       .len = marker->text_len,
				       .start = record->time,
				       .end = record->time,
				       .value = marker->value,
			       });
}

static void on_sample(void *context, const struct record *record, const struct stack *stack,
		      struct span_context where)
{
	struct timeline *timeline = context;
	const double ns = (double)record->period * timeline->trace->prescan.ns_per_unit;
	const struct track_sample sample = { record->time, stack->id,
					     (uint32_t)MIN(ns / NSEC_PER_USEC, UINT32_MAX) };

	if (is_wanted(timeline, where))
		g_array_append_val(track_get(timeline, record->pid, record->tid)->samples, sample);
}

static void track_free(void *data)
{
	struct track *track = data;

	g_array_unref(track->samples);
	g_clear_pointer(&track->entries, g_array_unref);
	g_free(track);
}

int timeline_read(struct timeline *timeline)
{
	intern_set_init(&timeline->tracks, sizeof(struct track), track_free);
	return trace_replay(timeline->trace,
			    &(struct observer){ timeline, NEED_STACKS | NEED_LABELS, on_instance,
						on_marker, .sample = on_sample },
			    1);
}

void timeline_release(struct timeline *timeline)
{
	intern_set_release(&timeline->tracks);
}
