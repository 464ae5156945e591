// SPDX-License-Identifier: GPL-2.0
#include "analysis/waterfall/blockers.h"
#include "base/array.h"

/*
 * One wait has no normal instances to be set against, so a coincidence must be close: the work fills
 * all but this part of the wait, and stops within this part of its end. A short wait meets too many.
 */
#define COINCIDENCE_SLACK 10
#define MIN_COINCIDENT_NS (2 * NSEC_PER_MSEC)

/* A thread that ran for this part of its time is described by that, even if mostly preempted. */
#define RUNNING_PART 5

struct search {
	struct stacks *stacks;
	struct intern_set blockers;
};

static void blocker_free(void *data)
{
	struct blocker *blocker = data;

	costs_clear(&blocker->costs);
	costs_clear(&blocker->ended);
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++)
		costs_clear(&blocker->roles[role]);
	g_free(blocker);
}

static bool path_has(const struct call_path *path, const struct name *name)
{
	while (path && path->label != name)
		path = path->caller;
	return path;
}

static void add_spans(struct blocker *blocker, const struct blame *blame, uint64_t ns)
{
	unsigned int depth = 0;

	for (const struct call_path *span = blame->spans; span; span = span->caller)
		depth++;
	for (const struct call_path *span = blame->spans; span; span = span->caller, depth--) {
		const struct cost cost = { COST_CHILD, span->label, GUINT_TO_POINTER(depth), 1,
					   ns };

		costs_add(&blocker->costs, cost);
		if (blame->kind == BLAME_COINCIDENCE && !path_has(blame->next_spans, span->label))
			costs_add(&blocker->ended, cost);
	}
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++)
		if (blame->roles[role].name)
			costs_add(&blocker->roles[role],
				  (struct cost){ COST_LABEL, blame->roles[role].name,
						 blame->roles[role].labels, 1, ns });
}

static void take(void *context, const struct blame *blame)
{
	struct search *search = context;
	struct blocker *blocker = intern_set_get(
		&search->blockers, KEY(blame->thread, GUINT_TO_POINTER(blame->kind + 1)));
	const uint64_t ns = (uint64_t)blame->ns;

	if (blame->is_sample) {
		costs_add(&blocker->costs, (struct cost){ COST_SAMPLE, blame->stack, NULL, 1, ns });
		return;
	}
	blocker->kind = blame->kind;
	blocker->start = blocker->ns ? MIN(blocker->start, blame->start) : blame->start;
	blocker->end = MAX(blocker->end, blame->start + ns);
	blocker->ns += ns;
	if (!blame->thread)
		return;

	blocker->comm = blame->thread->comm;
	blocker->pid = blame->thread->pid;
	blocker->tid = blame->thread->tid;
	blocker->state_ns[blame->state] += ns;
	add_spans(blocker, blame, ns);
	if (blame->state != SLICE_BLOCKED && blame->state != SLICE_IDLE)
		return;
	blocker->source_ns[blame->source] += ns;
	if (blame->stack)
		costs_add(&blocker->costs,
			  (struct cost){ COST_WAIT,
					 stacks_abridge(search->stacks,
							stack_skip_scheduler(blame->stack)),
					 NULL, 1, ns });
}

static bool stops_near(const struct thread_history *thread, uint64_t time, uint64_t slack)
{
	const struct log *log = &thread->slices;
	const uint32_t end = log_after(log, time + slack);

	for (uint32_t i = log_after(log, time - slack); i < end; i++) {
		const struct slice *slice = log_entry(log, i);

		if (slice->state == SLICE_BLOCKED || slice->state == SLICE_UNKNOWN)
			return true;
	}
	return false;
}

static bool coincides(const struct history *history, struct blocker *blocker,
		      const struct wait *wait)
{
	const uint64_t ns = wait->end - wait->start, slack = ns / COINCIDENCE_SLACK;
	const GArray *ended = costs_compact(&blocker->ended);

	if (blocker->ns < ns - slack || blocker_state(blocker) != SLICE_RUNNING)
		return false;
	array_for_each(const struct cost, span, ended)
		if (span->amount >= ns - slack)
			return true;
	return stops_near(history_find(history, blocker->tid), wait->end, slack);
}

/* The wait itself already says that it was for a CPU, or which interrupt ended it. */
static bool says_more(const struct history *history, struct blocker *blocker,
		      const struct wait *wait)
{
	if (!blocker->ns || blocker->kind == BLAME_SOURCE)
		return false;
	if (blocker->kind == BLAME_COINCIDENCE)
		return coincides(history, blocker, wait);
	return blocker->kind != BLAME_CPU || blocker->comm || wait->state != STATE_PREEMPTED;
}

static int blocker_compare(const void *left, const void *right)
{
	return COMPARE((*(struct blocker *const *)right)->ns, (*(struct blocker *const *)left)->ns);
}

GPtrArray *blockers_find(struct trace *trace, const struct instance *instance,
			 const struct wait *wait)
{
	struct search search = { .stacks = &trace->stacks };
	const struct blamer blamer = {
		.history = trace->history,
		.ns_per_unit = trace->prescan.ns_per_unit,
		.has_wakeups = trace->events.has_wakeups,
		.tries_coincidence = wait->end - wait->start >= MIN_COINCIDENT_NS,
		.take = take,
		.context = &search,
	};
	GPtrArray *found;

	intern_set_init(&search.blockers, sizeof(struct blocker), blocker_free);
	blame_wait(&blamer, instance, wait);
	found = g_steal_pointer(&search.blockers.all);
	intern_set_release(&search.blockers);

	for (unsigned int i = found->len; i; i--)
		if (!says_more(trace->history, g_ptr_array_index(found, i - 1), wait))
			g_ptr_array_remove_index_fast(found, i - 1);
	g_ptr_array_sort(found, blocker_compare);
	return found;
}

static bool holds_most(const struct blocker *blocker, uint64_t ns)
{
	return ns > blocker->ns / 2;
}

enum slice_state blocker_state(const struct blocker *blocker)
{
	const uint64_t *ns = blocker->state_ns;

	if (holds_most(blocker, ns[SLICE_UNKNOWN]))
		return SLICE_UNKNOWN;
	if (holds_most(blocker, ns[SLICE_BLOCKED] + ns[SLICE_IDLE]))
		return ns[SLICE_IDLE] > ns[SLICE_BLOCKED] ? SLICE_IDLE : SLICE_BLOCKED;
	if (ns[SLICE_RUNNING] < blocker->ns / RUNNING_PART &&
	    holds_most(blocker, ns[SLICE_WOKEN] + ns[SLICE_PREEMPTED]))
		return SLICE_PREEMPTED;
	return SLICE_RUNNING;
}

/* Of several, the deepest. */
static const void *cost_holding_most(struct blocker *blocker, enum cost_kind kind)
{
	const GArray *costs = costs_compact(&blocker->costs);
	const struct cost *best = NULL;

	array_for_each(const struct cost, cost, costs)
		if (cost->kind == kind && holds_most(blocker, cost->amount) &&
		    (!best || GPOINTER_TO_UINT(cost->where) > GPOINTER_TO_UINT(best->where)))
			best = cost;
	return best ? best->what : NULL;
}

/* Many instances of one span, each with its own labels, leave only the name. */
struct labelled_span blocker_span(struct blocker *blocker, enum span_role role)
{
	const GArray *costs = costs_compact(&blocker->roles[role]);

	array_for_each(const struct cost, cost, costs)
		if (holds_most(blocker, cost->amount))
			return (struct labelled_span){ cost->what, cost->where };
	if (role != SPAN_DURING)
		return (struct labelled_span){};
	return (struct labelled_span){ .name = cost_holding_most(blocker, COST_CHILD) };
}

const struct call_path *blocker_site(struct blocker *blocker)
{
	return cost_holding_most(blocker, COST_WAIT);
}

enum waker_kind blocker_source(const struct blocker *blocker)
{
	for (enum waker_kind kind = WAKER_TIMER; kind <= WAKER_INTERRUPT; kind++)
		if (holds_most(blocker, blocker->source_ns[kind]))
			return kind;
	return WAKER_UNKNOWN;
}
