// SPDX-License-Identifier: GPL-2.0
#include "analysis/timeline.h"
#include "base/array.h"

/* The kernel hands out the ids of dead tasks again, and each task gets a track of its own. */
struct tid_uses {
	GArray *forks; /* uint64_t: the times at which the tid left a task that has a track */
	bool has_track; /* for its latest task */
};

static void tid_uses_free(void *uses)
{
	g_array_unref(((struct tid_uses *)uses)->forks);
	g_free(uses);
}

static struct tid_uses *tid_uses_get(struct timeline *timeline, uint32_t tid)
{
	struct tid_uses *uses = g_hash_table_lookup(timeline->tids, GUINT_TO_POINTER(tid));

	if (!uses) {
		uses = g_new0(struct tid_uses, 1);
		uses->forks = array_of(uint64_t);
		g_hash_table_insert(timeline->tids, GUINT_TO_POINTER(tid), uses);
	}
	return uses;
}

static void on_fork(void *context, const struct record *fork)
{
	const struct timeline *timeline = context;
	struct tid_uses *uses = g_hash_table_lookup(timeline->tids, GUINT_TO_POINTER(fork->tid));

	if (uses && uses->has_track) {
		g_array_append_val(uses->forks, fork->time);
		uses->has_track = false;
	}
}

static uint32_t generation_at(const GArray *forks, uint64_t time)
{
	uint32_t low = 0, high = forks->len;

	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (*array_at(uint64_t, forks, middle) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A thread may name itself at any time, and the last name stands. */
static struct track *track_make(struct timeline *timeline, uint32_t pid, uint32_t tid,
				uint64_t time)
{
	struct tid_uses *uses = tid_uses_get(timeline, tid);
	const uint32_t generation = generation_at(uses->forks, time);
	struct track *track =
		intern_set_get(&timeline->tracks, KEY(GUINT_TO_POINTER(pid), GUINT_TO_POINTER(tid),
						      GUINT_TO_POINTER(generation)));

	if (!track->samples) {
		track->pid = pid;
		track->tid = tid;
		track->generation = generation;
		track->index = timeline->tracks.all->len - 1;
		track->samples = array_of(struct track_sample);
	}
	if (generation == uses->forks->len) {
		uses->has_track = true;
		g_strlcpy(track->comm, machine_comm(timeline->selection->trace->machine, pid, tid),
			  sizeof(track->comm));
	}
	return track;
}

/* Returns the track of the thread that had the tid at that time. */
static struct track *track_get(struct timeline *timeline, uint32_t pid, uint32_t tid, uint64_t time)
{
	struct track *track = track_make(timeline, pid, tid, time);

	if (!track->main) {
		struct track *main_track = track_make(timeline, pid, pid, time);

		main_track->main = main_track;
		track->main = main_track;
	}
	return track;
}

static int on_instance(void *context, struct instance *instance)
{
	const bool nests = (instance->kind == SPAN_SYNC && !instance->was_suspended) ||
			   instance->kind == SPAN_PHASE;
	/* A complete span may start before the thread that tells of it. */
	const uint64_t time = instance->kind == SPAN_COMPLETE ? UINT64_MAX : instance->start;
	struct timeline *timeline = context;
	const struct selection *selection = timeline->selection;

	if (selection_is_all(selection) || selection_around(selection, instance) ||
	    selection_waits_for(selection, instance))
		timeline->take(
			timeline->context,
			&(struct timeline_entry){
				.kind = nests ? ENTRY_SPAN : ENTRY_OVERLAPPING_SPAN,
				.track = track_get(timeline, instance->pid, instance->tid, time),
				.text = instance->name->text,
				.len = instance->name->len,
				.start = instance->start,
				.end = instance->end,
				.value = instance->value,
				.instance = instance,
			});
	return 0;
}

static bool is_waited_for(const struct timeline *timeline, uint32_t tid, uint64_t time)
{
	struct time_range wait;

	return selection_next_wait(timeline->selection, tid, (struct time_range){ time, time },
				   &wait);
}

static bool is_wanted(const struct timeline *timeline, const struct record *record,
		      struct span_context where)
{
	return selection_is_all(timeline->selection) ||
	       selection_around_context(timeline->selection, where) ||
	       is_waited_for(timeline, record->tid, record->time);
}

/* Whether the async span that the marker begins is known to be wanted. */
static bool begins_wanted(const struct timeline *timeline, const struct record *record,
			  struct span_context where)
{
	const struct selection *selection = timeline->selection;

	return is_wanted(timeline, record, where) ||
	       (!selection->slow &&
		name_is(selection->span, record->marker.text, record->marker.text_len));
}

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	const struct marker *marker = &record->marker;
	const bool is_gauge = marker->kind == PERFMARK_KIND_GAUGE;
	struct timeline *timeline = context;

	/* An async span may outlive its thread, and that thread's tid. */
	if (marker->kind == PERFMARK_KIND_ASYNC_BEGIN && begins_wanted(timeline, record, where))
		track_get(timeline, record->pid, record->tid, record->time);
	if ((is_gauge || marker->kind == PERFMARK_KIND_MARK) && is_wanted(timeline, record, where))
		timeline->take(timeline->context,
			       &(struct timeline_entry){
				       .kind = is_gauge ? ENTRY_GAUGE : ENTRY_MARK,
				       .track = track_get(timeline, record->pid, record->tid,
							  record->time),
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
	const struct track_sample sample = { record->time, stack->id, (float)record->period };

	if (is_wanted(timeline, record, where))
		g_array_append_val(
			track_get(timeline, record->pid, record->tid, record->time)->samples,
			sample);
}

static struct instance *choose_owner(void *timeline, struct span_context where)
{
	return selection_around_context(((struct timeline *)timeline)->selection, where);
}

static void give_state(struct timeline *timeline, const struct thread_interval *interval,
		       struct time_range within)
{
	struct timeline_entry entry = { ENTRY_STATE, .start = MAX(interval->start, within.start),
					.end = MIN(interval->end, within.end), .state = interval };

	if (entry.start >= entry.end)
		return;
	entry.track = track_get(timeline, interval->pid, interval->tid, interval->start);
	entry.track->has_states = true;
	timeline->take(timeline->context, &entry);
}

static void give_wakeup(struct timeline *timeline, const struct thread_interval *woken)
{
	struct timeline_entry entry = { ENTRY_WAKEUP, .start = woken->start, .end = woken->end };

	if (!filter_admits(&timeline->selection->trace->filter, woken->waker_pid, woken->waker.tid,
			   woken->start))
		return;
	entry.waker = track_get(timeline, woken->waker_pid, woken->waker.tid, woken->start);
	entry.track = track_get(timeline, woken->pid, woken->tid, woken->start);
	timeline->take(timeline->context, &entry);
}

static void on_interval(void *context, const struct thread_interval *interval)
{
	struct timeline *timeline = context;
	const struct selection *selection = timeline->selection;
	const bool is_whole = interval->owner || (selection_is_all(selection) &&
						  !trace_is_tail_sampled(selection->trace));
	struct time_range rest = { interval->start, interval->end }, wait;

	if (interval->state == SLICE_WOKEN && interval->waker.kind == WAKER_THREAD &&
	    (is_whole || is_waited_for(timeline, interval->tid, interval->start)))
		give_wakeup(timeline, interval);
	if (is_whole) {
		give_state(timeline, interval, rest);
		return;
	}
	while (selection_next_wait(selection, interval->tid, rest, &wait)) {
		give_state(timeline, interval, wait);
		if (wait.end >= rest.end)
			break;
		rest.start = wait.end + 1;
	}
}

static void track_free(void *data)
{
	struct track *track = data;

	g_array_unref(track->samples);
	g_free(track);
}

int timeline_read(struct timeline *timeline)
{
	const struct selection *selection = timeline->selection;
	struct thread_intervals intervals = { selection->trace,
					      selection_is_all(selection) ? NULL : choose_owner,
					      on_interval, .context = timeline };
	/* Only a pass with a history notes which threads worked on an async span. */
	const struct observer observers[] = {
		{ timeline, NEED_STACKS | NEED_LABELS, on_instance, on_marker, on_sample, on_fork,
		  .history_ns = selection->slow ? 1 : 0 },
		thread_intervals_start(&intervals),
	};
	int err;

	intern_set_init(&timeline->tracks, sizeof(struct track), track_free);
	timeline->tids = g_hash_table_new_full(NULL, NULL, NULL, tid_uses_free);
	err = trace_replay(selection->trace, observers, G_N_ELEMENTS(observers));
	thread_intervals_finish(&intervals);
	return err;
}

void timeline_release(struct timeline *timeline)
{
	intern_set_release(&timeline->tracks);
	g_hash_table_unref(timeline->tids);
}
