// SPDX-License-Identifier: GPL-2.0
/*
 * An instance's labels and speed are known only at its end. So each keeps the costs inside it, and
 * hands them to its parent when it ends.
 */
#include "analysis/labelled_profile.h"
#include "analysis/thread_intervals.h"
#include "base/array.h"

#define BATCH_SCOPES 4096

/* What an instance keeps. */
struct pending {
	GArray *costs; /* its own */
	GHashTable *scopes; /* from the spans inside it, or NULL */
};

struct profiler {
	const struct selection *selection;
	profile_scope_fn *take;
	void *context;
	unsigned int slot;
	struct intern_table *comms;
	struct intern_set sites;
	GArray *outside; /* the costs in no span */
	GHashTable *batch;
};

static guint scope_hash(const void *data)
{
	const struct profile_scope *scope = data;
	guint hash = scope->speed;

	pointers_for_each(const struct name, span, scope->spans)
		hash = hash * 1000003 + span->id;
	array_for_each(const struct label, label, scope->labels)
		hash = (hash * 31 + label->key->id) * 1000003 + label->text->id;
	return hash;
}

static bool same_bytes(const void *left, size_t left_size, const void *right, size_t right_size)
{
	return left_size == right_size && (!left_size || !memcmp(left, right, left_size));
}

static gboolean scope_equal(const void *left, const void *right)
{
	const struct profile_scope *a = left, *b = right;

	return a->speed == b->speed &&
	       same_bytes(a->spans->pdata, a->spans->len * sizeof(void *), b->spans->pdata,
			  b->spans->len * sizeof(void *)) &&
	       same_bytes(a->labels->data, a->labels->len * sizeof(struct label), b->labels->data,
			  b->labels->len * sizeof(struct label));
}

/* Takes the costs. */
static struct profile_scope *scope_new(GArray *costs)
{
	const struct profile_scope scope = { SPEED_NONE, g_ptr_array_new(), array_of(struct label),
					     costs };

	return g_memdup2(&scope, sizeof(scope));
}

static void scope_free(void *data)
{
	struct profile_scope *scope = data;

	g_ptr_array_unref(scope->spans);
	g_array_unref(scope->labels);
	costs_clear(&scope->costs);
	g_free(scope);
}

/* Takes the scope. */
static void scopes_add(GHashTable **scopes, struct profile_scope *scope)
{
	struct profile_scope *equal;

	*scopes = *scopes ?: g_hash_table_new_full(scope_hash, scope_equal, scope_free, NULL);
	equal = g_hash_table_lookup(*scopes, scope);
	if (equal) {
		costs_merge(&equal->costs, scope->costs);
		scope_free(scope);
	} else {
		g_hash_table_add(*scopes, scope);
	}
}

static gboolean give_scope(void *data, void *value G_GNUC_UNUSED, void *context)
{
	const struct profiler *profiler = context;
	struct profile_scope *scope = data;

	costs_compact(&scope->costs);
	profiler->take(profiler->context, scope);
	return TRUE;
}

static void batch_add(struct profiler *profiler, struct profile_scope *scope)
{
	scopes_add(&profiler->batch, scope);
	if (g_hash_table_size(profiler->batch) >= BATCH_SCOPES)
		g_hash_table_foreach_remove(profiler->batch, give_scope, profiler);
}

static void pending_free(void *data)
{
	struct pending *pending = data;

	costs_clear(&pending->costs);
	g_clear_pointer(&pending->scopes, g_hash_table_unref);
	g_free(pending);
}

static struct pending *pending_of(const struct profiler *profiler, struct instance *instance)
{
	if (!instance->slots[profiler->slot].data) {
		instance->slots[profiler->slot].data = g_new0(struct pending, 1);
		instance->slots[profiler->slot].destroy = pending_free;
	}
	return instance->slots[profiler->slot].data;
}

static void scope_add_labels(struct profile_scope *scope, const GArray *labels)
{
	const unsigned int inner = scope->labels->len;

	array_for_each(const struct label, label, labels) {
		unsigned int i = 0;

		while (i < inner && array_at(struct label, scope->labels, i)->key != label->key)
			i++;
		if (i == inner)
			g_array_append_vals(scope->labels, label, 1);
	}
}

/* Spans around the judged one add only their labels. A recursive span is named once. */
static void scope_widen(struct profile_scope *scope, const struct speeds *speeds,
			const struct instance *instance)
{
	if (instance->labels)
		scope_add_labels(scope, instance->labels);
	if (scope->speed)
		return;
	scope->speed = speeds_judge(speeds, instance);
	if (scope->speed || !instance->recursion)
		g_ptr_array_add(scope->spans, (void *)instance->name);
}

/* Takes a scope from inside the instance. An async span may end after those around it. */
static void pass_outwards(struct profiler *profiler, struct profile_scope *scope,
			  struct instance *instance)
{
	for (; instance && instance->is_finished; instance = instance->parent)
		scope_widen(scope, &profiler->selection->speeds, instance);
	if (instance)
		scopes_add(&pending_of(profiler, instance)->scopes, scope);
	else
		batch_add(profiler, scope);
}

static void settle(struct profiler *profiler, struct instance *instance)
{
	struct pending *pending = instance->slots[profiler->slot].data;
	GHashTableIter each;
	void *scope;

	if (pending && pending->costs)
		pass_outwards(profiler, scope_new(g_steal_pointer(&pending->costs)), instance);
	if (!pending || !pending->scopes)
		return;

	g_hash_table_iter_init(&each, pending->scopes);
	while (g_hash_table_iter_next(&each, &scope, NULL)) {
		g_hash_table_iter_steal(&each);
		pass_outwards(profiler, scope, instance);
	}
}

static void add_cost(struct profiler *profiler, struct instance *inner, struct cost cost)
{
	costs_add(inner ? &pending_of(profiler, inner)->costs : &profiler->outside, cost);
	if (inner && inner->is_finished)
		settle(profiler, inner);
}

static const struct profile_site *site_of(struct profiler *profiler, const struct stack *stack,
					  uint32_t pid, uint32_t tid, enum slice_state state)
{
	const char *comm = machine_comm(profiler->selection->trace->machine, pid, tid);

	return intern_set_get(&profiler->sites, KEY(stack, intern_string(profiler->comms, comm),
						    thread_interval_state_name(state)));
}

static void on_sample(void *context, const struct record *sample, const struct stack *stack,
		      struct span_context where)
{
	struct profiler *profiler = context;
	struct instance *inner = selection_innermost(profiler->selection, where);

	if (inner || !profiler->selection->span)
		add_cost(profiler, inner,
			 (struct cost){
				 COST_SAMPLE,
				 site_of(profiler, stack, sample->pid, sample->tid, SLICE_RUNNING),
				 NULL, 1, sample->period });
}

static struct instance *choose_owner(void *profiler, struct span_context where)
{
	return selection_innermost(((struct profiler *)profiler)->selection, where);
}

static void on_interval(void *context, const struct thread_interval *interval)
{
	struct profiler *profiler = context;
	const struct selection *selection = profiler->selection;

	if (interval->state == SLICE_RUNNING || interval->start == interval->end ||
	    (!interval->owner && (selection->span || trace_is_tail_sampled(selection->trace))))
		return;
	add_cost(profiler, interval->owner,
		 (struct cost){ COST_WAIT,
				site_of(profiler, stack_skip_scheduler(interval->stack),
					interval->pid, interval->tid, interval->state),
				NULL, 1, interval->end - interval->start });
}

/* Only the judged span's unattended time counts, since that of a span inside may overlap it. */
static int on_instance(void *context, struct instance *instance)
{
	const uint64_t unattended = instance->state_ns[STATE_UNATTENDED];
	struct profiler *profiler = context;

	if (unattended && instance->has_states && instance->is_admitted &&
	    speeds_judge(&profiler->selection->speeds, instance))
		add_cost(profiler, instance,
			 (struct cost){
				 COST_WAIT,
				 intern_set_get(&profiler->sites, KEY(NULL, NULL, "unattended")),
				 NULL, 1, unattended });
	settle(profiler, instance);
	return 0;
}

int labelled_profile_read(const struct selection *selection, profile_scope_fn *take, void *context)
{
	struct profiler profiler = { selection, take, context, .comms = intern_table_new() };
	struct thread_intervals intervals = { selection->trace, choose_owner, on_interval,
					      .context = &profiler };
	const struct observer observers[] = {
		{ &profiler, NEED_UNFILTERED | NEED_LABELS, on_instance, .slot = &profiler.slot },
		{ &profiler, NEED_STACKS, .sample = on_sample },
		thread_intervals_start(&intervals),
	};
	int err;

	intern_set_init(&profiler.sites, sizeof(struct profile_site), g_free);
	err = trace_replay(selection->trace, observers, G_N_ELEMENTS(observers));
	thread_intervals_finish(&intervals);

	batch_add(&profiler, scope_new(profiler.outside));
	g_hash_table_foreach_remove(profiler.batch, give_scope, &profiler);
	g_hash_table_unref(profiler.batch);
	intern_set_release(&profiler.sites);
	intern_table_free(profiler.comms);
	return err;
}
