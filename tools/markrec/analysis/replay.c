// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/async.h"
#include "analysis/replay.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "events/classify.h"

/* Bounds the search for a phase, among pids that may have been reused. */
#define MAX_GENERATIONS 64

struct frame {
	struct span span;
	struct instance *instance;
	struct async *async; /* an async span's own */
	struct instance *context; /* the thread's at the begin, which its ancestry keeps alive */
	struct thread_usage since; /* its begin, or when it was last resumed */
	uint64_t since_time; /* the same; or when it was suspended */

	/* Its share that is not to pass outwards at its end: from earlier stints, or from its family. */
	uint64_t own_samples;
	GArray *own_costs;
};

struct thread {
	struct span_thread spans;
	struct thread_usage usage;
	struct worker worker;
	uint64_t context_since;
	uint64_t left_cpu;
	const struct stack *wait_stack; /* from just before it leaves the CPU until it is back */
};

struct process {
	uint32_t parent;
	struct instance *phase; /* the latest, which threads and children without one share */
};

static struct instance *instance_of(const struct span *span)
{
	return span ? ((const struct frame *)span)->instance : NULL;
}

static struct async *async_of(const struct span *span)
{
	return span ? ((const struct frame *)span)->async : NULL;
}

static struct span_context context_of(const struct thread *thread)
{
	return (struct span_context){ instance_of(thread->spans.top),
				      instance_of(thread->spans.context), thread->spans.family };
}

struct span_context replay_context(struct replay *replay, uint32_t tid)
{
	const struct thread *thread = (struct thread *)matcher_find_thread(&replay->matcher, tid);

	return thread ? context_of(thread) : (struct span_context){};
}

static void refuse_depth(struct replay *replay, const struct instance *instance)
{
	if (replay->prescan->is_complete && !replay->pass.error) {
		note("spans are nested more than %d deep, at '%s'", MAX_DEPTH,
		     instance->name->text);
		suggest("an end for each begin, and fixed names");
	}
	replay->pass.error = replay->pass.error ?: -E2BIG;
}

static void begin_family(const struct replay *replay, const struct thread *thread,
			 struct instance *instance)
{
	struct family_usage usage = { instance, .since = replay->matcher.now,
				      .stint_start = replay->matcher.now,
				      .keeps_stints = replay->history };

	usage.members[thread->usage.state] = 1;
	thread->spans.family->data = g_memdup2(&usage, sizeof(usage));
}

static void tell_families(struct replay *replay, const struct thread *thread,
			  enum thread_state from, enum thread_state to)
{
	families_for_each(family, thread->spans.family) {
		const uint64_t blocked_ns = family_usage_change(family->data, thread->spans.tid,
								from, to, replay->matcher.now);

		if (blocked_ns && replay->pass.needs & NEED_WAITS)
			costs_add(&((struct frame *)family->span)->own_costs,
				  wait_cost(thread->wait_stack, blocked_ns, family_instance(family),
					    replay->stacks));
	}
}

static void on_join(void *replay, struct span_thread *spans, bool is_fork)
{
	struct thread *thread = (struct thread *)spans;

	thread->usage.state = is_fork ? STATE_PREEMPTED : STATE_ON_CPU;
	tell_families(replay, thread, STATE_NO_MEMBER, thread->usage.state);
}

/* A complete span may start before the open one: its parent is a span around that, which it lies in. */
static struct instance *parent_of_complete(const struct span *span, const struct span *around)
{
	struct instance *parent = instance_of(around);

	/* Around a fiber are the spans that it runs on top of now, not those in which it began. */
	while (parent && parent->start > span->start && around->kind != SPAN_ASYNC &&
	       (!parent->parent || parent->parent->kind != SPAN_ASYNC)) {
		around = around->outer;
		parent = instance_of(around);
	}
	while (parent && parent->start > span->start)
		parent = parent->parent;
	return parent;
}

static void on_open(void *client, struct span_thread *spans, struct span *span, struct span *around)
{
	const struct thread *thread = (struct thread *)spans;
	struct instance *parent = span->kind == SPAN_COMPLETE ? parent_of_complete(span, around) :
								instance_of(around);
	struct instance *instance;
	struct frame *frame = (struct frame *)span;
	struct replay *replay = client;

	instance = instance_new(span, parent);
	instance->pid = spans->pid;
	instance->tid = spans->tid;
	instance->is_admitted = !span->is_partial &&
				filter_admits(replay->filter, spans->pid, spans->tid, span->start);
	instance->has_counts = span->kind != SPAN_COMPLETE;
	instance->has_states = instance->has_counts && replay->events->has_switches;
	if (replay->is_grouped && span->ordinal)
		labeller_choose_group(&replay->labeller, instance);
	if (instance->depth >= MAX_DEPTH)
		refuse_depth(replay, instance);

	instance->path = parent ? parent->path : NULL;
	if (replay->history && !instance->recursion)
		instance->path = stacks_path(replay->stacks, span->name, instance->path);

	frame->instance = instance;
	frame->since_time = replay->matcher.now;
	frame->own_samples = 0;
	frame->own_costs = NULL;
	if (span->has_family)
		begin_family(replay, thread, instance);
	if (span->kind == SPAN_ASYNC) {
		frame->async = async_begin(instance, async_of(span->outer), span->start);
	} else {
		frame->context = instance_of(spans->context);
		frame->since = thread->usage;
	}
}

/* A thread's exit is no marker, so its counters are not known there. */
static void read_usage_at_exit(const struct replay *replay, struct thread *thread)
{
	usage_advance(&thread->usage, replay->matcher.now);
	thread->usage.counters.count = 0;
}

/* A fiber's outermost span takes only its stints out of the self time of the span beneath it. */
static bool is_above_by_stints(const struct span *span)
{
	return (span->travel || (span->is_partial && span->context_id)) &&
	       !span_shares_fiber(span, span->outer);
}

/* Charges the span with its time on the thread, and passes its samples and costs outwards. */
static void end_stint(const struct replay *replay, const struct thread *thread,
		      const struct frame *frame)
{
	struct instance *instance = frame->instance, *outer = instance_of(frame->span.outer);
	const uint64_t now = replay->matcher.now;

	if (frame->span.has_family) {
		family_usage_finish(thread->spans.family->data, now);
		g_free(thread->spans.family->data);
	} else {
		usage_add_times(&frame->since, &thread->usage, instance);
	}
	usage_add_counts(&frame->since, &thread->usage, instance);
	if (frame->span.travel && replay->history)
		instance_add_stint(instance,
				   (struct stint){ thread->spans.tid, frame->since_time, now });
	if (!outer)
		return;
	outer->samples += instance->samples;
	costs_merge(&outer->costs, instance->costs);
	if (is_above_by_stints(&frame->span))
		instance_add_stint_above(outer, frame->since_time, now);
}

static void on_suspend(void *client, struct span_thread *spans, struct span *span)
{
	struct frame *frame = (struct frame *)span;
	struct instance *instance = frame->instance;
	const struct replay *replay = client;

	end_stint(replay, (struct thread *)spans, frame);
	instance->was_suspended = true;
	frame->since_time = replay->matcher.now;
	frame->own_samples += instance->samples;
	instance->samples = 0;
	costs_merge(&frame->own_costs, instance->costs);
	costs_clear(&instance->costs);
}

static void end_suspension(const struct replay *replay, struct frame *frame)
{
	frame->instance->state_ns[STATE_UNATTENDED] += replay->matcher.now - frame->since_time;
	frame->since_time = replay->matcher.now;
}

static void on_resume(void *replay, struct span_thread *spans, struct span *span,
		      uint32_t from G_GNUC_UNUSED)
{
	struct frame *frame = (struct frame *)span;

	end_suspension(replay, frame);
	frame->since = ((struct thread *)spans)->usage;
}

/* The thread is NULL if the span is suspended. */
static void close_sync(struct replay *replay, struct thread *thread, struct frame *frame)
{
	struct instance *instance = frame->instance;

	if (thread && thread->spans.has_exited) {
		read_usage_at_exit(replay, thread);
	} else if (thread && thread->spans.last_marker != replay->matcher.now) {
		/* Another thread ends it, so this thread's counters are not known. */
		usage_advance(&thread->usage, replay->matcher.now);
		instance->has_counts = false;
	}
	if (thread)
		end_stint(replay, thread, frame);
	else
		end_suspension(replay, frame);

	instance->samples += frame->own_samples;
	if (frame->own_costs) {
		costs_merge(&instance->costs, frame->own_costs);
		costs_clear(&frame->own_costs);
	}
	pass_add_child(&replay->pass, instance_of(frame->span.outer), instance,
		       !is_above_by_stints(&frame->span));
	pass_add_child(&replay->pass, frame->context, instance, instance->parent == frame->context);
}

static void on_close(void *client, struct span_thread *spans, struct span *span)
{
	struct frame *frame = (struct frame *)span;
	struct instance *instance = frame->instance;
	struct replay *replay = client;

	instance->end = span->end;
	instance->status = span->status;
	instance->is_partial = span->is_partial;
	instance->is_admitted &= !span->is_partial;
	instance->has_lost_records = span->saw_loss;
	if (span->kind == SPAN_ASYNC) {
		async_end(frame->async, &replay->pass, span->end);
		return;
	}
	if (span->kind == SPAN_COMPLETE)
		pass_add_child(&replay->pass, instance->parent, instance, true);
	else
		close_sync(replay, (struct thread *)spans, frame);
	pass_deliver(&replay->pass, instance);
}

static void on_context(void *client, struct span_thread *spans, struct span *left)
{
	struct thread *thread = (struct thread *)spans;
	const struct replay *replay = client;
	const uint64_t now = replay->matcher.now;

	if (left) {
		instance_of(left)->status = left->status;
		usage_advance(&thread->usage, now);
		if (left->end && replay->events->counter_count && spans->last_marker != now)
			worker_defer_counts(&thread->worker);
	}
	for (; left && replay->history; left = left->outer)
		instance_add_stint(instance_of(left),
				   (struct stint){ spans->tid, thread->context_since, now });
	thread->context_since = now;
	worker_switch(&thread->worker, async_of(spans->context), &thread->usage, now);
}

static void settle_counts(struct replay *replay, struct thread *thread)
{
	if (!thread->worker.deferred)
		return;
	if (thread->spans.sequence.missing > thread->spans.context_missing)
		thread->worker.deferred->instance->status = SPAN_DAMAGED;
	worker_settle_counts(&thread->worker, &thread->usage, &replay->pass);
}

static void on_thread_exit(void *replay, struct span_thread *spans)
{
	struct thread *thread = (struct thread *)spans;

	read_usage_at_exit(replay, thread);
	settle_counts(replay, thread);
	tell_families(replay, thread, thread->usage.state, STATE_NO_MEMBER);
}

static void process_free(void *process)
{
	instance_unref(((struct process *)process)->phase);
	g_free(process);
}

static struct process *process_get(const struct replay *replay, uint32_t pid)
{
	struct process *process = g_hash_table_lookup(replay->processes, GUINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct process, 1);
		g_hash_table_insert(replay->processes, GUINT_TO_POINTER(pid), process);
	}
	return process;
}

static void next_phase(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	struct process *process = process_get(replay, thread->spans.pid);

	matcher_next_phase(&replay->matcher, &thread->spans,
			   templates_phase(replay->prescan->templates, marker), marker);
	instance_unref(process->phase);
	process->phase = instance_ref(instance_of(thread->spans.top));
}

static struct instance *shared_phase(const struct replay *replay, uint32_t pid)
{
	for (int up = 0; up < MAX_GENERATIONS && (pid || !up); up++) {
		const struct process *process = process_get(replay, pid);

		if (process->phase && !process->phase->is_finished)
			return process->phase;
		pid = process->parent;
	}
	return NULL;
}

static struct span_context context_of_marker(const struct thread *thread,
					     const struct marker *marker)
{
	if (!marker_labels_async(marker))
		return context_of(thread);
	return (struct span_context){ .async = instance_of(
					      matcher_labelled_async(&thread->spans, marker)) };
}

/* Takes the kinds of marker that open and close no span. */
static void annotate(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	const struct span_context where = context_of_marker(thread, marker);

	if (marker->kind == PERFMARK_KIND_LABEL || marker->kind == PERFMARK_KIND_LABEL_U64)
		labeller_take(&replay->labeller, replay->pass.needs, where, marker);
	else if (marker->kind == PERFMARK_KIND_GAUGE && span_context_innermost(where))
		span_context_innermost(where)->shares_group = true;
	else if (marker->kind == PERFMARK_KIND_MARK && !replay->has_spans)
		next_phase(replay, thread, marker);
	else if (marker->kind == PERFMARK_KIND_MARK && replay->pass.needs & NEED_CONTENTS)
		span_context_add_cost(
			where, (struct cost){ COST_MARK, template_of(replay->matcher.names, marker),
					      NULL, 1, 0 });
}

static struct thread *thread_update(struct replay *replay, struct span_thread *spans,
				    const struct record *record)
{
	struct thread *thread = (struct thread *)spans;
	const enum thread_state before = thread->usage.state;

	thread->usage.time = thread->usage.time ?: replay->matcher.now;
	usage_update(&thread->usage, record);
	if (G_UNLIKELY(spans->family) && thread->usage.state != before)
		tell_families(replay, thread, before, thread->usage.state);
	return thread;
}

static enum slice_state slice_state_of(const struct thread *thread)
{
	static const enum slice_state states[] = {
		[STATE_ON_CPU] = SLICE_RUNNING,
		[STATE_BLOCKED] = SLICE_BLOCKED,
		[STATE_PREEMPTED] = SLICE_PREEMPTED,
	};

	return thread->usage.is_woken ? SLICE_WOKEN : states[thread->usage.state];
}

static struct thread_event event_of(const struct thread *thread, const struct record *record)
{
	struct span_context where = context_of(thread);

	if (!where.span && family_open(where.family))
		where.span = family_instance(family_open(where.family));
	return (struct thread_event){ thread->spans.pid,
				      thread->spans.tid,
				      record->cpu,
				      .state = slice_state_of(thread),
				      .stack = thread->wait_stack,
				      .where = where };
}

static void tell_of_thread(const struct replay *replay, struct thread_event event)
{
	event.time = replay->matcher.now;
	event.lost_until = replay->pass.lost_until;
	for (const struct observer *each = replay->pass.observers; each < replay->pass.end; each++)
		if (each->thread)
			each->thread(each->context, &event);
}

/* The history takes the innermost span's path; or the context's, if that was set inside it. */
static void add_to_history(const struct replay *replay, const struct thread *thread,
			   const struct record *record)
{
	const struct frame *top = (const struct frame *)thread->spans.top;
	const struct instance *async = instance_of(thread->spans.context);
	const struct instance *inner =
		top && (!async || top->context == async) ? top->instance : async;

	history_add_slice(
		replay->history, record,
		(struct slice){
			.spans = inner ? inner->path : NULL,
			.latest.labels = inner ? inner->label_chain : NULL,
			.stack = thread->usage.state == STATE_BLOCKED ? thread->wait_stack : NULL,
			.state = slice_state_of(thread),
			.cpu = (uint16_t)MIN(record->cpu, UINT16_MAX),
		});
}

static inline void add_slice(const struct replay *replay, const struct thread *thread,
			     const struct record *record)
{
	if (replay->history)
		add_to_history(replay, thread, record);
	if (replay->pass.needs & NEED_THREADS)
		tell_of_thread(replay, event_of(thread, record));
}

/* It is none of the program's markers, so no table or export shows it. */
static void on_system_gauge(const struct replay *replay, const struct record *record)
{
	if (replay->history)
		history_add_gauge(replay->history, record);
}

static bool is_wanted(const struct replay *replay, const struct observer *observer,
		      const struct record *record)
{
	return observer->needs & NEED_UNFILTERED ||
	       filter_admits(replay->filter, record->pid, record->tid, record->time);
}

static void on_marker(struct replay *replay, const struct record *record)
{
	struct thread *thread =
		thread_update(replay, matcher_count_marker(&replay->matcher, record), record);

	settle_counts(replay, thread);
	matcher_apply_marker(&replay->matcher, &thread->spans, record);
	if (record->marker.kind != PERFMARK_KIND_BEGIN && record->marker.kind != PERFMARK_KIND_END)
		annotate(replay, thread, &record->marker);
	if (record->marker.kind != PERFMARK_KIND_GAUGE)
		add_slice(replay, thread, record);
	for (const struct observer *each = replay->pass.observers; each < replay->pass.end; each++)
		if (each->marker && is_wanted(replay, each, record))
			each->marker(each->context, record,
				     context_of_marker(thread, &record->marker));
}

/* A shell's own samples reach its spans in the usual way. The stack may be NULL. */
static void charge_families(const struct thread *thread, const struct stack *stack, uint64_t period)
{
	families_for_each(family, thread->spans.family) {
		struct frame *frame = (struct frame *)family->span;

		if (frame->span.thread == &thread->spans)
			continue;
		frame->own_samples++;
		if (stack)
			costs_add(&frame->own_costs,
				  (struct cost){ COST_SAMPLE, stack, NULL, 1, period });
	}
}

static void on_profile_sample(struct replay *replay, const struct thread *thread,
			      const struct record *record)
{
	struct span_context where = context_of(thread);
	const struct stack *stack = NULL;

	if (!where.span && !replay->has_spans)
		where.span = shared_phase(replay, thread->spans.pid);
	if (where.span)
		where.span->samples++;
	if (where.async)
		where.async->samples++;

	if (replay->pass.needs & NEED_STACKS)
		stack = stacks_whole(replay->stacks, replay->machine, record);
	else if (replay->pass.needs & NEED_FUNCTIONS)
		stack = stacks_leaf(replay->stacks, replay->machine, record);
	if (stack && replay->history)
		history_add_sample(replay->history, record, stack);
	if (stack)
		span_context_add_cost(where,
				      (struct cost){ COST_SAMPLE, stack, NULL, 1, record->period });
	if (G_UNLIKELY(family_open(where.family))) {
		charge_families(thread, stack, record->period);
		where.span = where.span ?: family_instance(family_open(where.family));
	}
	for (const struct observer *each = replay->pass.observers; each < replay->pass.end; each++)
		if (each->sample && is_wanted(replay, each, record))
			each->sample(each->context, record, stack, where);
}

static void on_wakeup(struct replay *replay, const struct record *record,
		      const struct wakeup *wakeup)
{
	struct thread *wakee = (struct thread *)matcher_find_thread(&replay->matcher, wakeup->tid);

	if (!wakee || wakee->usage.state != STATE_BLOCKED || wakee->usage.is_woken)
		return;
	usage_advance(&wakee->usage, replay->matcher.now);
	wakee->usage.is_woken = true;
	if (replay->history)
		history_add_wakeup(replay->history, record, wakeup->tid,
				   waker_of(record, wakeup, replay->machine));
	if (replay->pass.needs & NEED_THREADS) {
		struct thread_event event = event_of(wakee, record);

		event.waker = waker_of(record, wakeup, replay->machine);
		event.waker_pid = record->pid;
		tell_of_thread(replay, event);
	}
}

/* Outside spans, waits are many and seldom matter, so their copies of the stack are not unwound. */
static void on_wait_stack(struct replay *replay, struct thread *thread, struct record record)
{
	const bool in_span =
		thread->spans.top || thread->spans.context || family_open(thread->spans.family);

	if (!in_span)
		record.user.registers = NULL;
	if (replay->history || replay->pass.needs & NEED_THREADS ||
	    (in_span && replay->pass.needs & NEED_WAITS))
		thread->wait_stack = stacks_whole(replay->stacks, replay->machine, &record);
}

static void on_sample(struct replay *replay, const struct record *record)
{
	const bool in_profile = event_roles_in_profile(replay->events, record->event);
	struct wakeup wakeup;
	struct thread *thread;

	/* The waker need not be a recorded thread, so its state is left alone. */
	if (record_wakeup(record, &wakeup)) {
		on_wakeup(replay, record, &wakeup);
		if (!in_profile)
			return;
	}
	thread = thread_update(replay, matcher_thread(&replay->matcher, record->pid, record->tid),
			       record);
	add_slice(replay, thread, record);
	if (in_profile)
		on_profile_sample(replay, thread, record);
	if (attr_samples_off_cpu(&record->event->attr, record->event->name))
		on_wait_stack(replay, thread, *record);
}

static void on_switch(struct replay *replay, const struct record *record)
{
	struct thread *thread =
		(struct thread *)matcher_thread(&replay->matcher, record->pid, record->tid);
	const bool was_blocked = thread->usage.state == STATE_BLOCKED;
	const struct span_context where = context_of(thread);
	const struct instance *inner = span_context_innermost(where);
	const uint64_t now = replay->matcher.now;

	thread_update(replay, &thread->spans, record);
	add_slice(replay, thread, record);
	if (thread->usage.state != STATE_ON_CPU) {
		thread->left_cpu = now;
		return;
	}
	if (was_blocked && inner && !inner->has_family && replay->pass.needs & NEED_WAITS)
		span_context_add_cost(where, wait_cost(thread->wait_stack,
						       now - MAX(thread->left_cpu, inner->start),
						       inner, replay->stacks));
	thread->wait_stack = NULL;
}

static void on_sideband(struct replay *replay, const struct record *record)
{
	struct process *process;

	matcher_take_sideband(&replay->matcher, record);
	for (const struct observer *each = replay->pass.observers; each < replay->pass.end; each++)
		if (each->fork && record->kind == RECORD_FORK)
			each->fork(each->context, record);
	if (replay->history && record->kind == RECORD_FORK)
		history_add_fork(replay->history, record);
	if (replay->history && record->kind == RECORD_EXIT)
		history_add_slice(replay->history, record,
				  (struct slice){ .state = SLICE_UNKNOWN });
	if (record->kind == RECORD_EXIT)
		tell_of_thread(replay, (struct thread_event){ record->pid, record->tid, record->cpu,
							      .state = SLICE_UNKNOWN });
	if (!record_ends_thread(record) || record->kind == RECORD_EXIT ||
	    record->pid != record->tid)
		return;

	process = process_get(replay, record->pid);
	g_clear_pointer(&process->phase, instance_unref);
	if (record->kind != RECORD_FORK)
		return;
	process->parent = record->parent.pid;
	for (const struct span *span =
		     matcher_thread(&replay->matcher, record->parent.pid, record->parent.tid)->top;
	     span; span = span->outer)
		instance_of(span)->has_forked |= span->kind == SPAN_SYNC && !span->has_family;
}

void replay_update(struct replay *replay, const struct record *record)
{
	const GArray *windows = replay->prescan->lost_windows;

	if (record->kind != RECORD_MARKER)
		machine_update(replay->machine, record);
	matcher_advance(&replay->matcher, record);
	if (replay->history)
		replay->history->now = replay->matcher.now;
	for (; replay->next_lost_window < windows->len; replay->next_lost_window++) {
		const struct time_range *next =
			array_at(struct time_range, windows, replay->next_lost_window);

		if (next->start >= replay->matcher.now)
			break;
		replay->pass.lost_until = MAX(replay->pass.lost_until, next->end);
	}

	if (record_is_system_gauge(record))
		on_system_gauge(replay, record);
	else if (record->kind == RECORD_MARKER)
		on_marker(replay, record);
	else if (record->kind == RECORD_SAMPLE)
		on_sample(replay, record);
	else if (record->kind == RECORD_SWITCH)
		on_switch(replay, record);
	else
		on_sideband(replay, record);
}

void replay_start(struct replay *replay)
{
	static const struct matcher_ops ops = {
		.span_size = sizeof(struct frame),
		.thread_size = sizeof(struct thread),
		.open = on_open,
		.close = on_close,
		.context = on_context,
		.exit = on_thread_exit,
		.suspend = on_suspend,
		.resume = on_resume,
		.join = on_join,
	};
	const struct prescan *prescan = replay->prescan;

	replay->has_spans = prescan->has_spans || !prescan->is_complete;
	replay->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	replay->labeller.history = replay->history;
	replay->matcher.ops = &ops;
	replay->matcher.client = replay;
	replay->matcher.hindsight = prescan->is_complete ? &prescan->hindsight : NULL;
	replay->matcher.is_excerpt = replay->matcher.header->keep_rules->len;
	matcher_start(&replay->matcher);
}

int replay_finish(struct replay *replay)
{
	matcher_finish(&replay->matcher);
	g_hash_table_unref(replay->processes);
	return replay->pass.error;
}
