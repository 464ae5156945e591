// SPDX-License-Identifier: GPL-2.0
#include "analysis/thread_intervals.h"
#include "base/array.h"

struct thread {
	struct thread_interval open; /* it holds a reference to its owner */
	bool has_exited; /* it may still run for a moment, and then leaves the CPU for good */
};

static struct instance *owner_of(const struct thread_intervals *intervals,
				 struct span_context where)
{
	struct instance *kept = NULL;

	pointers_for_each(const struct name, name, intervals->kept_spans) {
		struct instance *found = span_context_within(where, name);

		if (found && found->is_admitted)
			kept = found;
	}
	if (!intervals->choose || (intervals->kept_spans->len && !kept))
		return kept;
	return intervals->choose(intervals->context, where);
}

static void give(const struct thread_intervals *intervals, struct thread_interval interval)
{
	const struct filter *filter = &intervals->trace->filter;
	const bool is_wakeup = interval.state == SLICE_WOKEN && interval.waker.kind;

	if (interval.start < filter->window.start && is_wakeup)
		interval.waker.kind = WAKER_UNKNOWN;
	interval.start = MAX(interval.start, filter->window.start);
	interval.end = MIN(interval.end, filter->window.end);
	if ((interval.start < interval.end || (is_wakeup && interval.start == interval.end)) &&
	    filter_admits(filter, interval.pid, interval.tid, interval.start))
		intervals->take(intervals->context, &interval);
}

/* Another thread may have ended the owner meanwhile. The rest of the time is then the next one's. */
static void end_interval(const struct thread_intervals *intervals, struct thread_interval interval,
			 const struct thread_event *event, struct instance *next_owner)
{
	const uint64_t owner_end = interval.owner ? interval.owner->end : 0;

	if (interval.state == SLICE_UNKNOWN || event->lost_until > interval.start)
		return;
	/* A span that is only there as another's surroundings shows that at its end. */
	if (intervals->kept_spans->len && interval.owner && interval.owner->is_partial)
		interval.owner = NULL;
	if (interval.state == SLICE_BLOCKED) {
		interval.waker = event->waker;
		interval.waker_pid = event->waker_pid;
	}
	if (owner_end && owner_end < event->time) {
		interval.end = MAX(owner_end, interval.start);
		give(intervals, interval);
		interval.start = interval.end;
		interval.owner = next_owner && next_owner->start <= owner_end ? next_owner : NULL;
		if (interval.state == SLICE_WOKEN)
			interval.waker.kind = WAKER_UNKNOWN;
	}
	interval.end = event->time;
	give(intervals, interval);
}

static struct thread *thread_get(struct thread_intervals *intervals, uint32_t tid)
{
	struct thread *thread = g_hash_table_lookup(intervals->threads, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->open.state = SLICE_UNKNOWN;
		g_hash_table_insert(intervals->threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

static void on_thread(void *context, const struct thread_event *event)
{
	struct thread_intervals *intervals = context;
	const bool is_running = event->state == SLICE_RUNNING;
	struct instance *owner, *earlier_owner;
	struct thread *thread;

	/* Every CPU's idle task has tid 0, and a task that has been reaped has -1. */
	if (!event->tid || event->tid == UINT32_MAX)
		return;
	thread = thread_get(intervals, event->tid);
	thread->has_exited |= event->state == SLICE_UNKNOWN;
	owner = owner_of(intervals, event->where);
	earlier_owner = thread->open.owner;
	if (event->state == thread->open.state && owner == earlier_owner &&
	    event->lost_until <= thread->open.start)
		return;

	end_interval(intervals, thread->open, event, owner);
	thread->open = (struct thread_interval){ event->pid,
						 event->tid,
						 is_running ? event->cpu : CPU_UNKNOWN,
						 event->state,
						 event->time,
						 .stack = is_running ? NULL : event->stack,
						 .owner = owner ? instance_ref(owner) : NULL,
						 .waker = event->waker,
						 .waker_pid = event->waker_pid };
	instance_unref(earlier_owner);
}

/* The new thread may take the tid of an old one. */
static void on_fork(void *context, const struct record *fork)
{
	const struct thread_intervals *intervals = context;

	g_hash_table_remove(intervals->threads, GUINT_TO_POINTER(fork->tid));
}

static void thread_free(void *thread)
{
	instance_unref(((struct thread *)thread)->open.owner);
	g_free(thread);
}

struct observer thread_intervals_start(struct thread_intervals *intervals)
{
	const struct trace *trace = intervals->trace;

	intervals->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	intervals->kept_spans = g_ptr_array_new();
	array_for_each(const struct keep_rule, rule, trace->file.header->keep_rules)
		g_ptr_array_add(intervals->kept_spans,
				(void *)intern_string(trace->names, rule->span));
	if (!trace->events.has_switches)
		return (struct observer){};
	return (struct observer){ intervals, NEED_THREADS, .fork = on_fork, .thread = on_thread };
}

void thread_intervals_finish(struct thread_intervals *intervals)
{
	const struct prescan *prescan = &intervals->trace->prescan;
	struct thread_event last = { .time = prescan->times.end };
	GHashTableIter each;
	void *thread;

	array_for_each(const struct time_range, lost, prescan->lost_windows)
		last.lost_until = MAX(last.lost_until, lost->end);
	g_hash_table_iter_init(&each, intervals->threads);
	while (g_hash_table_iter_next(&each, NULL, &thread)) {
		struct thread_interval open = ((struct thread *)thread)->open;

		/* The thread has not run since, so its wake-up leads nowhere. */
		open.waker.kind = WAKER_UNKNOWN;
		if (!((struct thread *)thread)->has_exited)
			end_interval(intervals, open, &last, NULL);
	}
	g_hash_table_unref(intervals->threads);
	g_ptr_array_unref(intervals->kept_spans);
}

const char *thread_interval_state_name(enum slice_state state)
{
	static const char *const names[] = {
		[SLICE_RUNNING] = "running",
		[SLICE_BLOCKED] = "blocked",
		[SLICE_WOKEN] = "runnable",
		[SLICE_PREEMPTED] = "preempted",
	};

	return names[state];
}
