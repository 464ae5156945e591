// SPDX-License-Identifier: GPL-2.0
#include "analysis/blame.h"
#include "base/array.h"
#include "base/hash.h"

/* A wait with a timeout is retried at most this often, after running for this part of its time. */
#define MAX_RETRIES 64
#define RETRY_PART 8

/* Only the threads that changed their state last are tried for a coincidence. */
#define MAX_COINCIDENT 256

/* A coincident thread runs for at least this part of the wait, and may be preempted for the rest. */
#define MIN_RUNNING_PART 5

/* A thread has left a span as a wait ended if it is outside after running this much longer. */
#define UNLOCK_NS (200 * NSEC_PER_USEC)

/* A longer walk, as through a growing queue, is estimated from this many windows or samples. */
#define MAX_STEPS 128
#define WINDOWS 32

/* On one CPU a thread may get its work, and block on it, this long before the caller blocks. */
#define HANDOVER_NS NSEC_PER_MSEC

/* A shorter wait between two jobs is for the queue's own lock, and not for work. */
#define IDLE_NS (200 * NSEC_PER_USEC)

/* /proc/stat counts steal time in ticks, and the first of them may have accrued earlier. */
#define STEAL_TICK_NS (10 * NSEC_PER_MSEC)

/* One interval of one thread, and how to judge its own waits. */
struct walk {
	const struct blamer *blamer;
	const struct instance *instance;
	struct blame blame; /* the fields that all its parts share */
	uint64_t from;
	uint64_t until;
	double scale; /* how much time each of its nanoseconds stands for */
	unsigned int depth;
	bool holds_lock; /* the thread held what was waited for, so none of its time is idle */
	const struct slice
		*waking; /* the thread's as it ended the wait, if it is a peer; or NULL */
};

const char *blame_kind_name(enum blame_kind kind)
{
	static const char *const names[BLAME_KIND_COUNT] = {
		[BLAME_WAKER] = "thread",
		[BLAME_QUEUE] = "queue",
		[BLAME_COINCIDENCE] = "coincidence",
		[BLAME_CPU] = "cpu",
		[BLAME_SOURCE] = "interrupt",
		[BLAME_QUOTA] = "quota",
		[BLAME_STEAL] = "steal",
	};

	return names[kind];
}

static const struct slice *slice_at(const struct thread_history *thread, uint32_t index)
{
	return log_entry(&thread->slices, index);
}

static const struct slice *slice_covering(const struct thread_history *thread, uint64_t time)
{
	const uint32_t next = thread ? log_after(&thread->slices, time) : 0;

	return next ? slice_at(thread, next - 1) : NULL;
}

static bool is_in_span(const struct slice *slice, const struct name *name)
{
	for (const struct call_path *span = slice ? slice->spans : NULL; span; span = span->caller)
		if (span->label == name)
			return true;
	return false;
}

/*
 * A peer is another process with the same name that runs the same span, as a database's sessions
 * do. It may hold a transaction's locks while it is idle. Nobody holds a futex then, and a thread
 * that was idle until it woke a futex's waiter has barged in.
 */
static struct waker waker_of_one(const struct history *history, const struct thread_history *thread,
				 uint32_t index)
{
	const struct slice *slice = slice_at(thread, index), *waking;
	struct waker waker = { slice->waker_kind, slice->waker_tid,
			       .time = log_time(&thread->slices, index + 1) };
	const struct thread_history *other =
		waker.kind == WAKER_THREAD ? history_find(history, waker.tid) : NULL;

	if (!other || other->comm != thread->comm || other->pid == thread->pid ||
	    stack_waits_for_futex(slice->stack))
		return waker;
	waking = slice_covering(other, waker.time);
	waker.is_peer =
		waking && waking->latest.name &&
		(waking->latest.name == slice->latest.name ||
		 is_in_span(slice, waking->latest.name) || is_in_span(waking, slice->latest.name));
	return waker;
}

/*
 * A wait that timed out and was at once begun again has the last one's waker. That is so for a futex,
 * as for Python's GIL, and for a peer, as after PostgreSQL's check for deadlocks.
 */
static struct waker waker_of_slice(const struct history *history,
				   const struct thread_history *thread, const uint32_t own_index)
{
	const struct log *log = &thread->slices;
	const struct slice *own = slice_at(thread, own_index);
	const uint64_t budget = (log_time(log, own_index + 1) - own->start) / RETRY_PART;
	const bool is_futex = stack_waits_for_futex(own->stack);
	const bool may_retry =
		is_futex || (own->stack && own->spans && own->waker_kind <= WAKER_TIMER);
	uint32_t index = own_index, last = own_index;
	struct waker waker;
	uint64_t ran = 0;

	for (int tries = 0; may_retry && tries < MAX_RETRIES &&
			    slice_at(thread, last)->waker_kind != WAKER_THREAD &&
			    ++index < log->end;) {
		const struct slice *next = slice_at(thread, index);

		if (next->state == SLICE_RUNNING)
			ran += MIN(log_time(log, index + 1) - next->start, budget + 1);
		if (ran > budget || next->spans != own->spans ||
		    (next->state == SLICE_BLOCKED && next->stack != own->stack))
			break;
		if (next->state == SLICE_BLOCKED) {
			last = index;
			ran = 0;
			tries++;
		}
	}
	waker = waker_of_one(history, thread, last);
	if (last == own_index || waker.is_peer || (is_futex && waker.kind == WAKER_THREAD))
		return waker;
	return waker_of_one(history, thread, own_index);
}

static void add_waits(GArray *waits, const struct history *history,
		      const struct thread_history *thread, struct stint stint)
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
			wait.waker = waker_of_slice(history, thread, i);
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

	if (!instance->stints && (instance->kind == SPAN_SYNC || instance->kind == SPAN_PHASE))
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
			add_waits(waits, history, thread, *stint);
	}
	/* A complete span is reported by the thread that took it up. */
	if (stints->len < MAX_STINTS)
		add_unattended(waits, instance->kind == SPAN_COMPLETE ? instance->tid : 0,
			       attended_until, MIN(instance->end, history->now));
	return waits;
}

static void give(const struct walk *walk, struct blame blame, uint64_t start, uint64_t end)
{
	blame.start = start;
	blame.ns = (double)(end - start) * walk->scale;
	if (end > start)
		walk->blamer->take(walk->blamer->context, &blame);
}

static void give_samples(const struct walk *walk)
{
	const struct log *log = &walk->blame.thread->samples;
	const uint32_t first = log_after(log, walk->from), end = log_after(log, walk->until);
	/* An odd stride falls out of step with the commonest patterns. */
	const uint32_t stride = (end - first) / MAX_STEPS | 1;
	struct blame blame = walk->blame;

	blame.state = SLICE_RUNNING;
	blame.is_sample = true;
	for (uint32_t i = first; walk->blamer->ns_per_unit > 0 && i < end; i += stride) {
		const struct history_sample *sample = log_entry(log, i);

		blame.start = sample->time;
		blame.ns =
			(double)sample->period * walk->blamer->ns_per_unit * walk->scale * stride;
		blame.stack = sample->stack;
		walk->blamer->take(walk->blamer->context, &blame);
	}
}

/*
 * A thread outside any span may just be waiting for work. It was, if it was blocked already as the
 * instance or the wait for it began, or if another instance's thread then gave it some.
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
	if (slice->start < walk->instance->start || slice->start + HANDOVER_NS < walk->from)
		return true;
	return waker.kind == WAKER_THREAD &&
	       is_in_span(slice_covering(history_find(history, waker.tid), end),
			  walk->instance->name);
}

/* Outside its spans, a peer waits for its client, unless it waits for a lock or a disk. */
static bool is_idle_peer(const struct slice *slice, struct waker waker)
{
	return !slice->spans && !waker.is_peer && waker.kind != WAKER_DISK &&
	       !stack_waits_for_futex(slice->stack) && !stack_waits_for_disk(slice->stack);
}

static void turn_to_waker(struct walk *walk, struct waker waker, const struct stack *stack)
{
	const struct thread_history *thread = history_find(walk->blamer->history, waker.tid);

	walk->blame.kind = BLAME_WAKER;
	walk->blame.thread = thread;
	walk->holds_lock = stack_waits_for_holder(stack);
	walk->waking = waker.is_peer ? slice_covering(thread, waker.time) : NULL;
}

static void give_slice(const struct walk *walk, const struct slice *slice, enum slice_state state,
		       enum waker_kind source)
{
	const struct slice *waking = walk->waking;
	struct blame blame = walk->blame;

	blame.state = state;
	blame.source = source;
	blame.stack = slice->stack;
	blame.spans = slice->spans;
	if (slice->spans || state == SLICE_IDLE)
		blame.roles[slice->spans ? SPAN_DURING : SPAN_PREVIOUS] = slice->latest;
	if (waking &&
	    ((waking->spans && !slice->spans) || waking->latest.name != slice->latest.name ||
	     waking->latest.labels != slice->latest.labels))
		blame.roles[SPAN_WAKING] = waking->latest;
	give(walk, blame, walk->from, walk->until);
}

static void walk_thread(const struct walk *walk);

/* NOLINTNEXTLINE(misc-no-recursion): BLAME_MAX_DEPTH bounds it. */
static void walk_slices(const struct walk *walk, uint64_t from, uint64_t until, double scale)
{
	const struct history *history = walk->blamer->history;
	const struct thread_history *thread = walk->blame.thread;
	const struct log *log = &thread->slices;

	for (uint32_t i = log_at(log, from); log_time(log, i) < until; i++) {
		const struct slice *slice = slice_at(thread, i);
		const bool is_blocked = slice->state == SLICE_BLOCKED;
		const struct waker waker =
			is_blocked ? waker_of_slice(history, thread, i) : (struct waker){};
		struct walk part = *walk;

		part.from = MAX(slice->start, from);
		part.until = MIN(log_time(log, i + 1), until);
		part.scale *= scale;
		if (is_blocked && walk->waking && is_idle_peer(slice, waker)) {
			give_slice(&part, slice, SLICE_IDLE, WAKER_UNKNOWN);
		} else if (is_blocked && !walk->waking &&
			   (part.blame.kind == BLAME_COINCIDENCE ||
			    is_idle(walk, slice, waker, part.until))) {
			/* Of that time, all that is known is that this thread ended the wait. */
			part.blame.state = SLICE_UNKNOWN;
			if (part.blame.kind == BLAME_WAKER)
				give(&part, part.blame, part.from, part.until);
		} else if (waker.kind == WAKER_THREAD && ++part.depth < BLAME_MAX_DEPTH &&
			   history_find(history, waker.tid)) {
			turn_to_waker(&part, waker, slice->stack);
			walk_thread(&part);
		} else {
			give_slice(&part, slice, slice->state, waker.kind);
		}
	}
}

/* A peer that existed, and has no record yet, has been blocked since before the recording. */
static void give_unrecorded(const struct walk *walk)
{
	const struct thread_history *thread = walk->blame.thread;
	const bool was_blocked =
		walk->waking && thread->forked <= walk->from && !walk->blamer->history->was_cut;
	struct walk part = *walk;

	part.until = MIN(log_time(&thread->slices, 0), walk->until);
	give_slice(&part, &(struct slice){}, was_blocked ? SLICE_BLOCKED : SLICE_UNKNOWN,
		   WAKER_UNKNOWN);
}

/* NOLINTNEXTLINE(misc-no-recursion): BLAME_MAX_DEPTH bounds it. */
static void walk_thread(const struct walk *walk)
{
	const struct log *log = &walk->blame.thread->slices;
	const uint32_t steps = log_after(log, walk->until) - log_at(log, walk->from);
	const uint64_t cell = (walk->until - walk->from) / WINDOWS;

	if (walk->blame.kind == BLAME_WAKER)
		give_unrecorded(walk);
	if (steps <= MAX_STEPS || !cell)
		walk_slices(walk, walk->from, walk->until, 1);
	for (uint64_t i = 0; steps > MAX_STEPS && cell && i < WINDOWS; i++) {
		const uint64_t width = MAX(cell * WINDOWS / steps, 1);
		const uint64_t from =
			walk->from + i * cell + hash_number(walk->from + i) % (cell - width + 1);

		walk_slices(walk, from, from + width, (double)cell / (double)width);
	}
	give_samples(walk);
}

/* A thread that was idle had no job for the span to be queued behind until then. */
static uint64_t busy_since(const struct thread_history *thread, uint64_t from, uint64_t until)
{
	const struct log *log = &thread->slices;
	uint32_t next = log_after(log, until);

	for (int i = 0; i < MAX_STEPS && next && log_time(log, next) > from; i++, next--)
		if (slice_at(thread, next - 1)->state == SLICE_BLOCKED &&
		    !slice_at(thread, next - 1)->spans &&
		    log_time(log, next) - log_time(log, next - 1) > IDLE_NS)
			return MIN(log_time(log, next), until);
	return from;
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
		if (sample < samples->end && log_time(samples, sample) <= end)
			walk->blame.next_stack =
				((const struct history_sample *)log_entry(samples, sample))->stack;
		if (walk->blame.next_stack || !samples->end)
			return true;
		if (slice->start > walk->until + BLAME_LOOKAHEAD_NS)
			break;
	}
	return false;
}

static void add_running(void *ns, const struct blame *blame)
{
	*(double *)ns += blame->state == SLICE_RUNNING ? blame->ns : 0;
}

/* Many threads that each run a little are no coincidence, even if they have one name. */
static bool runs_through(struct walk walk)
{
	double ns = 0;
	const struct blamer meter = { walk.blamer->history, .take = add_running, &ns };

	walk.blamer = &meter;
	walk_thread(&walk);
	return ns >= (double)(walk.until - walk.from) / MIN_RUNNING_PART;
}

static void blame_coincidences(struct walk walk, uint32_t waiter)
{
	const GList *link = walk.blamer->history->recent.head;

	for (int i = 0; link && i < MAX_COINCIDENT; link = link->next, i++) {
		walk.blame = (struct blame){ BLAME_COINCIDENCE, .thread = link->data };
		if (walk.blame.thread->tid != waiter && find_sequel(&walk) && runs_through(walk))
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

/* Throttled time is added as the throttling ends. A process that had the CPU was not throttled. */
static bool was_throttled(const struct history *history, uint32_t pid, const struct wait *wait)
{
	const struct log *log = history_cpu(history, wait->cpu);
	const uint64_t half = (wait->end - wait->woken) / 2;
	uint64_t ran = 0;

	if (rise_during(&history->throttles, pid, true, wait->end - half, wait->end) <= half)
		return false;
	for (uint32_t i = log ? log_at(log, wait->woken) : 0; log && log_time(log, i) < wait->end;
	     i++) {
		const struct occupant *occupant = log_entry(log, i);
		const struct thread_history *thread = history_find(history, occupant->tid);

		if (thread && thread->pid == pid)
			ran += MIN(log_time(log, i + 1), wait->end) -
			       MAX(occupant->start, wait->woken);
	}
	return ran < half;
}

static void blame_cpu(struct walk walk, const struct wait *wait)
{
	const struct history *history = walk.blamer->history;
	const struct log *log = history_cpu(history, wait->cpu);

	if (was_throttled(history, walk.instance->pid, wait)) {
		give(&walk, (struct blame){ .kind = BLAME_QUOTA }, wait->woken, wait->end);
		return;
	}
	give(&walk, (struct blame){ .kind = BLAME_CPU }, wait->woken, wait->end);
	for (uint32_t i = log ? log_at(log, wait->woken) : 0; log && log_time(log, i) < wait->end;
	     i++) {
		const struct occupant *occupant = log_entry(log, i);

		walk.blame =
			(struct blame){ BLAME_CPU, .thread = history_find(history, occupant->tid) };
		walk.waking = NULL;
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
			     .scale = 1 };

	if (blamer->history->lacks_others)
		return;
	if (wait->state == STATE_UNATTENDED)
		walk.blame = (struct blame){ BLAME_QUEUE,
					     .thread = history_find(blamer->history, wait->tid) };
	else if (wait->waker.kind == WAKER_THREAD)
		turn_to_waker(&walk, wait->waker, wait->stack);

	if (walk.blame.thread && walk.blame.kind == BLAME_QUEUE)
		walk.from = busy_since(walk.blame.thread, walk.from, walk.until);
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
	return ns - MIN(ns, STEAL_TICK_NS);
}
