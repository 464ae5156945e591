// SPDX-License-Identifier: GPL-2.0
#include "analysis/async.h"

struct async *async_begin(struct instance *instance, struct async *outer, uint64_t now)
{
	struct async *async = g_new(struct async, 1);

	*async = (struct async){ instance, outer, .unattended_since = now };
	if (outer)
		outer->pending++;
	return async;
}

static void deliver(struct async *async, struct pass *pass)
{
	struct instance *instance = async->instance, *parent = instance->parent;

	if (parent) {
		parent->samples += instance->samples;
		parent->runqueue_ns += instance->runqueue_ns;
		parent->has_counts &= instance->has_counts;
		costs_merge(&parent->costs, instance->costs);
		for (int i = 0; i < PERFMARK_COUNTERS_MAX; i++)
			parent->counts[i] += instance->counts[i];
		for (int state = 0; state < STATE_UNATTENDED; state++)
			parent->state_ns[state] += instance->state_ns[state];
	}
	instance->has_states &= async->was_attended;
	instance->has_counts &= async->was_attended && !instance->has_lost_records;
	pass_add_child(pass, parent, instance, true);
	pass_deliver(pass, instance);
	g_free(async);
}

/* A span's totals include those of the spans inside it, so it waits for their workers too. */
static void deliver_settled(struct async *async, struct pass *pass)
{
	while (async && async->has_ended && !async->pending) {
		struct async *outer = async->outer;

		deliver(async, pass);
		if (outer)
			outer->pending--;
		async = outer;
	}
}

/* Several threads may work for a span at once, so this is not its duration less their time. */
static void count_unattended(struct async *async, uint64_t now)
{
	if (!async->workers)
		async->instance->state_ns[STATE_UNATTENDED] += now - async->unattended_since;
	async->unattended_since = now;
}

void async_end(struct async *async, struct pass *pass, uint64_t now)
{
	count_unattended(async, now);
	async->has_ended = true;
	deliver_settled(async, pass);
}

void worker_switch(struct worker *worker, struct async *context, const struct thread_usage *usage,
		   uint64_t now)
{
	if (worker->context)
		usage_add_times(&worker->since, usage, worker->context->instance);
	if (worker->context && !worker->deferred)
		usage_add_counts(&worker->since, usage, worker->context->instance);
	for (struct async *async = worker->context; async; async = async->outer) {
		count_unattended(async, now);
		async->workers--;
	}

	worker->context = context;
	worker->since = *usage;
	for (struct async *async = context; async; async = async->outer) {
		count_unattended(async, now);
		async->workers++;
		async->was_attended = true;
	}
}

void worker_defer_counts(struct worker *worker)
{
	if (worker->deferred)
		return;
	worker->deferred = worker->context;
	worker->deferred_since = worker->since;
	worker->deferred->pending++;
}

void worker_settle_counts(struct worker *worker, const struct thread_usage *usage,
			  struct pass *pass)
{
	struct async *async = g_steal_pointer(&worker->deferred);

	usage_add_counts(&worker->deferred_since, usage, async->instance);
	worker->since.counters = usage->counters;
	async->pending--;
	deliver_settled(async, pass);
}
