// SPDX-License-Identifier: GPL-2.0
#include "analysis/replay.h"
#include "base/array.h"
#include "base/hash.h"

struct async {
	uint64_t id;
	struct instance *instance;
	struct async *outer; /* one with this id and another name, which it began inside */
	GPtrArray *workers; /* the struct thread whose context it is */
	uint64_t losses; /* the tracker's, at its begin */
	unsigned int attendants; /* its workers, and those of the spans inside it */
	unsigned int
		awaited; /* undelivered spans directly inside it, and threads that owe it counts */
	uint64_t alone_since;
	bool was_attended;
	bool has_ended;
};

struct instance *async_context(const struct thread *thread)
{
	return thread->context ? thread->context->instance : NULL;
}

static struct async *async_find(const struct process *process, uint64_t id)
{
	return process->asyncs ? g_hash_table_lookup(process->asyncs, &id) : NULL;
}

static void async_deliver(struct replay *replay, struct async *async)
{
	struct instance *instance = async->instance, *parent = instance->parent;

	if (parent) {
		parent->samples += instance->samples;
		parent->has_counts &= instance->has_counts;
		costs_merge(&parent->costs, instance->costs);
		for (int i = 0; i < PERFMARK_COUNTERS_MAX; i++)
			parent->counts[i] += instance->counts[i];
		for (int state = 0; state < STATE_UNATTENDED; state++)
			parent->state_ns[state] += instance->state_ns[state];
	}

	instance->has_states &= async->was_attended;
	instance->has_counts &= async->was_attended && !instance->has_lost_records;
	replay_credit_child(replay, parent, instance, true);
	replay_deliver(replay, instance);
	g_ptr_array_unref(async->workers);
	g_free(async);
}

/* A span's figures include those of the spans inside it, so it waits for their workers too. */
static void deliver_complete(struct replay *replay, struct async *async)
{
	while (async && async->has_ended && !async->awaited) {
		struct async *outer = async->outer;

		async_deliver(replay, async);
		if (outer)
			outer->awaited--;
		async = outer;
	}
}

/* Several threads may work for it at once, so this time is not what theirs leaves over. */
static void count_time_alone(struct async *async, uint64_t now)
{
	if (!async->attendants)
		async->instance->state_ns[STATE_UNATTENDED] += now - async->alone_since;
	async->alone_since = now;
}

static void add_counts(struct thread *thread, const struct thread_usage *since, struct async *async)
{
	usage_add_counts(since, &thread->usage, async->instance);
	if (thread->sequence.missing > thread->context_missing)
		async->instance->status = SPAN_DAMAGED;
}

static void leave(const struct replay *replay, struct thread *thread)
{
	if (!thread->context)
		return;

	for (struct async *async = thread->context; async; async = async->outer) {
		count_time_alone(async, replay->now);
		async->attendants--;
	}
	usage_advance(&thread->usage, replay->now);
	usage_add_times(&thread->context_since, &thread->usage, thread->context->instance);
	if (!thread->creditor)
		add_counts(thread, &thread->context_since, thread->context);
	g_ptr_array_remove_fast(thread->context->workers, thread);
	thread->context = NULL;
}

/* A thread's counts are known only at its markers. All until its next go to the span that ends. */
static void defer_counts(struct thread *worker)
{
	if (worker->creditor)
		return;
	worker->creditor = worker->context;
	worker->debt_since = worker->context_since;
	worker->creditor->awaited++;
}

static void pay_counts(struct replay *replay, struct thread *thread)
{
	struct async *creditor = g_steal_pointer(&thread->creditor);

	add_counts(thread, &thread->debt_since, creditor);
	thread->context_since.counters = thread->usage.counters;
	creditor->awaited--;
	deliver_complete(replay, creditor);
}

void async_set_context(struct replay *replay, struct thread *thread, uint64_t id)
{
	leave(replay, thread);
	thread->context_id = id;
	thread->context_missing = thread->sequence.missing;
	thread->context = id ? async_find(thread->process, id) : NULL;
	if (!thread->context)
		return;

	thread->context_since = thread->usage;
	g_ptr_array_add(thread->context->workers, thread);
	for (struct async *async = thread->context; async; async = async->outer) {
		count_time_alone(async, replay->now);
		async->attendants++;
		async->was_attended = true;
	}
}

void async_settle(struct replay *replay, struct thread *thread)
{
	if (thread->creditor)
		pay_counts(replay, thread);
	/* After a gap the thread's context is not known, until it sets one. */
	if (thread->context && thread->sequence.missing > thread->context_missing)
		async_set_context(replay, thread, 0);
}

/* Ends the innermost one with its id. */
static void finish(struct replay *replay, struct process *process, struct async *async,
		   enum span_status status)
{
	struct instance *instance = async->instance;

	if (async->outer)
		g_hash_table_replace(process->asyncs, &async->outer->id, async->outer);
	else
		g_hash_table_remove(process->asyncs, &async->id);

	instance->end = replay->now;
	instance->has_lost_records = async->losses != replay->losses;
	if (status && !instance->status)
		instance->status = instance->has_lost_records ? SPAN_DAMAGED : status;

	for (unsigned int i = async->workers->len; i-- > 0;) {
		struct thread *worker = g_ptr_array_index(async->workers, i);

		if (replay->trace->events.counter_count && worker->last_marker != replay->now)
			defer_counts(worker);
		async_set_context(replay, worker, worker->context_id);
	}
	count_time_alone(async, replay->now);
	async->has_ended = true;
	deliver_complete(replay, async);
}

/* Ends the open one with that id and name, and those inside it. Returns false if there is none. */
static bool finish_named(struct replay *replay, struct process *process, uint64_t id,
			 const struct name *name, enum span_status status)
{
	struct async *named = async_find(process, id);

	while (named && named->instance->name != name)
		named = named->outer;
	if (!named)
		return false;

	for (struct async *inner; (inner = async_find(process, id)) != named;)
		finish(replay, process, inner, SPAN_UNENDED);
	finish(replay, process, named, status);
	return true;
}

void async_begin(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	const struct name *name = marker_intern(replay->trace->names, marker);
	struct async *async = g_new0(struct async, 1);
	struct process *process = thread->process;

	finish_named(replay, process, marker->value, name, SPAN_DOUBLED);
	async->id = marker->value;
	async->outer = async_find(process, async->id);
	if (async->outer)
		async->outer->awaited++;
	async->workers = g_ptr_array_new();
	async->losses = replay->losses;
	async->alone_since = replay->now;
	async->instance = replay_begin(
		replay, thread, marker,
		instance_new(INSTANCE_ASYNC, name, async->outer ? async->outer->instance : NULL));

	if (!process->asyncs)
		process->asyncs = g_hash_table_new(hash_u64, g_int64_equal);
	g_hash_table_replace(process->asyncs, &async->id, async);
	if (thread->context_id == async->id)
		async_set_context(replay, thread, async->id);
}

void async_end(struct replay *replay, struct thread *thread, const struct marker *marker)
{
	const struct name *name = marker_intern(replay->trace->names, marker);
	struct instance *lone;

	if (finish_named(replay, thread->process, marker->value, name, SPAN_OK))
		return;

	lone = replay_begin(replay, thread, marker, instance_new(INSTANCE_ASYNC, name, NULL));
	lone->end = lone->start;
	lone->status = replay->losses ? SPAN_DAMAGED : SPAN_STRAY;
	replay_deliver(replay, lone);
}

static int async_compare(const void *left, const void *right)
{
	return COMPARE(((const struct async *)left)->instance->ordinal,
		       ((const struct async *)right)->instance->ordinal);
}

void async_release(struct replay *replay, struct process *process)
{
	while (process->asyncs && g_hash_table_size(process->asyncs)) {
		g_autoptr(GList) open =
			g_list_sort(g_hash_table_get_values(process->asyncs), async_compare);

		for (const GList *link = open; link; link = link->next)
			finish(replay, process, link->data, SPAN_OPEN);
	}
	g_clear_pointer(&process->asyncs, g_hash_table_unref);
}
