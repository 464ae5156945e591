// SPDX-License-Identifier: GPL-2.0
#include "analysis/blame.h"
#include "base/array.h"
#include "base/clock.h"

/* A wait with a timeout is retried at most this often, after running for this part of its time. */
#define MAX_RETRIES 64
#define RETRY_PART 8

/* Only the threads that changed their state last are tried for a coincidence. */
#define MAX_COINCIDENT 256

/* A thread has left a span as a wait ended if it is outside after running this much longer. */
#define UNLOCK_NS (200 * NSEC_PER_USEC)

/* One interval of one thread, and how to judge its own waits. */
struct walk {
	const struct blamer *blamer;
	const struct instance *instance;
	struct blame blame; /* the fields that all its parts share */
	uint64_t from;
	uint64_t until;
	unsigned int depth;
	bool holds_lock; /* the thread held what was waited for, so none of its time is idle */
};

static const struct slice *slice_at(const struct thread_history *thread, uint32_t index)
{
	return log_entry(&thread->slices, index);
}

static const struct slice *slice_covering(const struct thread_history *thread, uint64_t time)
{
	const uint32_t next = thread ? log_after(&thread->slices, time) : 0;

	return next ? slice_at(thread, next - 1) : NULL;
}

/* A wait that timed out and was at once begun again, as for Python's GIL, has the last one's waker. */
static struct waker waker_of_slice(const struct thread_history *thread, uint32_t index)
{
	const struct log *log = &thread->slices;
	const struct slice *own = slice_at(thread, index), *slice = own;
	const uint64_t budget = (log_time(log, index + 1) - own->start) / RETRY_PART;
	uint64_t ran = 0;

	for (int tries = 0; tries < MAX_RETRIES && slice->waker_kind != WAKER_THREAD &&
			    ++index < log->end && stack_waits_for_futex(own->stack);) {
		const struct slice *next = slice_at(thread, index);

		if (next->state == SLICE_RUNNING)
			ran += MIN(log_time(log, index + 1) - next->start, budget + 1);
		if (ran > budget || (next->state == SLICE_BLOCKED && next->stack != own->stack))
			break;
		if (next->state == SLICE_BLOCKED) {
			slice = next;
			ran = 0;
			tries++;
		}
	}
	slice = slice->waker_kind == WAKER_THREAD ? slice : own;
	return (struct waker){ slice->waker_kind, slice->waker_tid };
}

static void add_waits(GArray *waits, const struct thread_history *thread, struct stint stint)
{
	const struct log *log = &thread->slices;

	for (uint32_t i = log_at(log, stint.start); log_time(log, i) < stint.end; i++) {
		const struct slice *slice = slice_at(thread, i);
		struct wait wait = { STATE_BLOCKED, stint.tid, slice->cpu,
				     .start = MAX(slice->start, stint.start) };

		if (slice->state == SLICE_RUNNING || slice->state == SLICE_UNKNOWN)
			continue;
		wait.woken = wait.start;
		if (slice->state == SLICE_BLOCKED) {
			wait.stack = slice->stack;
			wait.waker = waker_of_slice(thread, i);
			wait.woken = MIN(log_time(log, i + 1), stint.end);
			i += i + 1 < log->end && slice_at(thread, i + 1)->state == SLICE_WOKEN;
		}
		if (slice->state == SLICE_PREEMPTED)
			wait.state = STATE_PREEMPTED;
		else if (i + 1 < log->end)
			wait.cpu = slice_at(thread, i + 1)->cpu;
		wait.end = MIN(log_time(log, i + 1), stint.end);
		if (wait.end > wait.start)
			g_array_append_val(waits, wait);
	}
}

static int stint_compare(const void *left, const void *right)
{
	return COMPARE(((const struct stint *)left)->start, ((const struct stint *)right)->start);
}

/* Returns who worked for the instance and when, as struct stint by start. */
static GArray *stints_of(const struct instance *instance)
{
	const struct stint own = { instance->tid, instance->start, instance->end };
	GArray *stints = instance->stints ? g_array_copy(instance->stints) : array_of(struct stint);

	if (instance->kind == SPAN_SYNC || instance->kind == SPAN_PHASE)
		g_array_append_val(stints, own);
	g_array_sort(stints, stint_compare);
	return stints;
}

static void add_unattended(GArray *waits, uint32_t taker, uint64_t start, uint64_t end)
{
	const struct wait wait = { STATE_UNATTENDED, taker, .start = start, end, end };

	if (end > start)
		g_array_append_val(waits, wait);
}

GArray *instance_waits(const struct history *history, const struct instance *instance)
{
	g_autoptr(GArray) stints = stints_of(instance);
	GArray *waits = array_of(struct wait);
	uint64_t attended_until = instance->start;

	array_for_each(const struct stint, stint, stints) {
		const struct thread_history *thread = history_find(history, stint->tid);

		add_unattended(waits, stint->tid, attended_until, stint->start);
		attended_until = MAX(attended_until, stint->end);
		if (thread)
			add_waits(waits, thread, *stint);
	}
	/* A complete span is reported by the thread that took it up. */
	if (stints->len < MAX_STINTS)
		add_unattended(waits, instance->kind == SPAN_COMPLETE ? instance->tid : 0,
			       attended_until, instance->end);
	return waits;
}

static void give(const struct walk *walk, struct blame blame, uint64_t start, uint64_t end)
{
	blame.start = start;
	blame.ns = (double)(end - start);
	if (end > start)
		walk->blamer->take(walk->blamer->context, &blame);
}

static void give_samples(const struct walk *walk)
{
	const struct log *log = &walk->blame.thread->samples;
	struct blame blame = walk->blame;

	blame.state = SLICE_RUNNING;
	blame.is_sample = true;
	for (uint32_t i = log_after(log, walk->from);
	     walk->blamer->ns_per_unit > 0 && log_time(log, i) <= walk->until; i++) {
		const struct history_sample *sample = log_entry(log, i);

		blame.start = sample->time;
		blame.ns = (double)sample->period * walk->blamer->ns_per_unit;
		blame.stack = sample->stack;
		walk->blamer->take(walk->blamer->context, &blame);
	}
}

static bool is_in_span(const struct slice *slice, const struct name *name)
{
	for (const struct call_path *span = slice ? slice->spans : NULL; span; span = span->caller)
		if (span->label == name)
			return true;
	return false;
}

/*
 * A thread outside any span may just be waiting for work. It was, if it was blocked already as the
 * wait for it began, or if another instance's thread then gave it some.
 */
static bool is_idle(const struct walk *walk, const struct slice *slice, struct waker waker,
		    uint64_t end)
{
	const struct history *history = walk->blamer->history;

	if (slice->spans || (walk->blame.kind == BLAME_WAKER &&
			     (walk->holds_lock || stack_waits_for_lock(slice->stack))))
		return false;
	if (walk->blame.kind == BLAME_QUEUE)
		return true;
	if (waker.kind != WAKER_THREAD)
		return slice->start < walk->from && waker.kind == WAKER_NETWORK;
	return slice->start < walk->from ||
	       is_in_span(slice_covering(history_find(history, waker.tid), end),
			  walk->instance->name);
}

/* NOLINTNEXTLINE(misc-no-recursion): BLAME_MAX_DEPTH bounds it. */
static void walk_thread(const struct walk *walk)
{
	const struct thread_history *thread = walk->blame.thread;
	const struct log *log = &thread->slices;
	struct blame blame = walk->blame;

	blame.state = SLICE_UNKNOWN;
	if (blame.kind == BLAME_WAKER)
		give(walk, blame, walk->from, MIN(log_time(log, 0), walk->until));
	for (uint32_t i = log_at(log, walk->from); log_time(log, i) < walk->until; i++) {
		const struct slice *slice = slice_at(thread, i);
		const bool is_blocked = slice->state == SLICE_BLOCKED;
		const struct waker waker =
			is_blocked ? waker_of_slice(thread, i) : (struct waker){};
		struct walk next = *walk;

		next.from = MAX(slice->start, walk->from);
		next.until = MIN(log_time(log, i + 1), walk->until);
		if (is_blocked &&
		    (blame.kind == BLAME_COINCIDENCE || is_idle(walk, slice, waker, next.until)))
			continue;

		next.blame.thread = waker.kind == WAKER_THREAD && ++next.depth < BLAME_MAX_DEPTH ?
					    history_find(walk->blamer->history, waker.tid) :
					    NULL;
		if (next.blame.thread) {
			next.blame.kind = BLAME_WAKER;
			next.holds_lock = stack_waits_for_lock(slice->stack);
			walk_thread(&next);
			continue;
		}
		blame.state = slice->state;
		blame.source = waker.kind;
		blame.stack = slice->stack;
		blame.spans = slice->spans;
		give(walk, blame, next.from, next.until);
	}
	give_samples(walk);
}

/* Finds what the thread went on with after the wait. Returns false if the history does not show. */
static bool find_sequel(struct walk *walk)
{
	const struct thread_history *thread = walk->blame.thread;
	const struct log *log = &thread->slices, *samples = &thread->samples;
	const uint32_t sample = log_after(samples, walk->until + UNLOCK_NS);
	uint64_t ran = 0;

	for (uint32_t i = log_at(log, walk->until); i < log->end; i++) {
		const struct slice *slice = slice_at(thread, i);
		const uint64_t end = MIN(log_time(log, i + 1), walk->blamer->history->now);

		if (slice->state == SLICE_BLOCKED || slice->state == SLICE_UNKNOWN)
			return slice->start > walk->until - (walk->until - walk->from) / 4;
		if (slice->state != SLICE_RUNNING)
			continue;
		if (ran < UNLOCK_NS)
			walk->blame.next_spans = slice->spans;
		ran += end - MIN(end, MAX(slice->start, walk->until));
		if (ran < UNLOCK_NS)
			continue;
		if (log_time(samples, sample) <= end)
			walk->blame.next_stack =
				((const struct history_sample *)log_entry(samples, sample))->stack;
		if (walk->blame.next_stack || !samples->end)
			return true;
		if (slice->start > walk->until + BLAME_LOOKAHEAD_NS)
			break;
	}
	return false;
}

static void blame_coincidences(struct walk walk, uint32_t waiter)
{
	const GList *link = walk.blamer->history->recent.head;

	for (int i = 0; link && i < MAX_COINCIDENT; link = link->next, i++) {
		walk.blame = (struct blame){ BLAME_COINCIDENCE, .thread = link->data };
		if (walk.blame.thread->tid != waiter && find_sequel(&walk))
			walk_thread(&walk);
	}
}

/* A rise counts in whole, since the kernel adds a throttled or stolen interval only as it ends. */
static uint64_t rise_during(const struct log *log, uint32_t id, bool or_all, uint64_t from,
			    uint64_t until)
{
	uint64_t ns = 0;

	for (uint32_t i = log_after(log, from); log_time(log, i) < until + BLAME_LOOKAHEAD_NS;
	     i++) {
		const struct rise *rise = log_entry(log, i);

		if ((rise->id == id || (or_all && !rise->id)) && rise->start <= until)
			ns += rise->ns;
	}
	return ns;
}

static void blame_cpu(struct walk walk, const struct wait *wait)
{
	const struct history *history = walk.blamer->history;
	const struct log *log = history_cpu(history, wait->cpu);

	/* The throttled time is added when the throttling ends, which is as the wait does. */
	if (rise_during(&history->throttles, walk.instance->pid, true,
			wait->end - (wait->end - wait->woken) / 2,
			wait->end) > (wait->end - wait->woken) / 2) {
		give(&walk, (struct blame){ .kind = BLAME_QUOTA }, wait->woken, wait->end);
		return;
	}
	give(&walk, (struct blame){ .kind = BLAME_CPU }, wait->woken, wait->end);
	for (uint32_t i = log ? log_at(log, wait->woken) : 0; log && log_time(log, i) < wait->end;
	     i++) {
		const struct occupant *occupant = log_entry(log, i);

		walk.blame =
			(struct blame){ BLAME_CPU, .thread = history_find(history, occupant->tid) };
		walk.from = MAX(occupant->start, wait->woken);
		walk.until = MIN(log_time(log, i + 1), wait->end);
		if (walk.blame.thread && walk.until > walk.from)
			walk_thread(&walk);
	}
}

void blame_wait(const struct blamer *blamer, const struct instance *instance,
		const struct wait *wait)
{
	struct walk walk = { blamer, instance, .from = wait->start, .until = wait->woken,
			     .holds_lock = stack_waits_for_lock(wait->stack) };

	if (wait->state == STATE_UNATTENDED)
		walk.blame = (struct blame){ BLAME_QUEUE,
					     .thread = history_find(blamer->history, wait->tid) };
	else if (wait->waker.kind == WAKER_THREAD)
		walk.blame = (struct blame){ BLAME_WAKER, .thread = history_find(blamer->history,
										 wait->waker.tid) };

	if (walk.blame.thread)
		walk_thread(&walk);
	else if (wait->waker.kind > WAKER_THREAD)
		give(&walk, (struct blame){ BLAME_SOURCE, .source = wait->waker.kind }, wait->start,
		     wait->woken);
	else if (wait->state == STATE_BLOCKED && !blamer->has_wakeups && blamer->tries_coincidence)
		blame_coincidences(walk, wait->tid);
	if (wait->end > wait->woken)
		blame_cpu(walk, wait);
}

uint64_t instance_steal_ns(const struct history *history, const struct instance *instance)
{
	g_autoptr(GArray) stints =
		history->steals.end ? stints_of(instance) : array_of(struct stint);
	uint64_t ns = 0;

	array_for_each(const struct stint, stint, stints) {
		const struct thread_history *thread = history_find(history, stint->tid);
		const struct log *log = thread ? &thread->slices : NULL;

		for (uint32_t i = log ? log_at(log, stint->start) : 0;
		     log && log_time(log, i) < stint->end; i++) {
			const struct slice *slice = slice_at(thread, i);
			const uint64_t from = MAX(slice->start, stint->start),
				       until = MIN(log_time(log, i + 1), stint->end);

			if (slice->state == SLICE_RUNNING)
				ns += MIN(rise_during(&history->steals, slice->cpu, false, from,
						      until),
					  until - from);
		}
	}
	return ns;
}
