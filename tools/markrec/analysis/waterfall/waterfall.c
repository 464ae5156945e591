// SPDX-License-Identifier: GPL-2.0
#include "analysis/waterfall/blockers.h"
#include "analysis/waterfall/nest.h"
#include "analysis/waterfall/waterfall.h"
#include "base/array.h"
#include "base/diagnostic.h"

static bool descends_from_chosen(const struct waterfall *waterfall, struct instance *instance)
{
	for (instance = instance_within(instance, waterfall->chosen.name); instance;
	     instance = instance->recursion)
		if (instance_is(instance, &waterfall->chosen))
			return true;
	return false;
}

/* All that a span's thread does is inside the span, even if it is done for an async span. */
static bool is_inside(const struct waterfall *waterfall, struct instance *instance)
{
	const struct instance_id *chosen = &waterfall->chosen;

	if (!instance || chosen->kind == SPAN_COMPLETE)
		return false;
	if (chosen->kind == SPAN_ASYNC || chosen->was_suspended)
		return descends_from_chosen(waterfall, instance);
	if (waterfall->root || instance->tid != chosen->tid || instance->kind == SPAN_ASYNC)
		return false;
	if (instance->ordinal && chosen->ordinal)
		return instance->ordinal >= chosen->ordinal;
	return descends_from_chosen(waterfall, instance);
}

static struct step span_step(struct instance *instance)
{
	return (struct step){ STEP_SPAN, instance->tid, instance->start, instance->end,
			      .instance = instance_ref(instance) };
}

static void take_root(struct waterfall *waterfall, struct instance *instance)
{
	const struct step root = span_step(instance);

	waterfall->root = g_memdup2(&root, sizeof(root));
	costs_merge(&waterfall->costs, instance->costs);
	g_strlcpy(waterfall->comm,
		  machine_comm(waterfall->trace->machine, instance->pid, instance->tid),
		  sizeof(waterfall->comm));
}

static void explain_wait(struct trace *trace, const struct instance *instance, struct step *step)
{
	const struct wait *wait = &step->wait.interval;
	const struct thread_history *waker = wait->waker.kind == WAKER_THREAD ?
						     history_find(trace->history, wait->waker.tid) :
						     NULL;

	step->wait.site = stacks_abridge(&trace->stacks, stack_skip_scheduler(wait->stack));
	step->wait.waker_comm = waker ? waker->comm : NULL;
	step->wait.blockers = blockers_find(trace, instance, wait);
}

/* A stolen CPU takes no samples, so steal time explains only the time that has none. */
static uint64_t steal_ns(const struct waterfall *waterfall)
{
	const struct instance *instance = waterfall->root->instance;
	const struct trace *trace = waterfall->trace;
	double ns = (double)instance->state_ns[STATE_ON_CPU];

	array_for_each(const struct step_sample, sample, waterfall->samples)
		ns -= (double)sample->period * trace->prescan.ns_per_unit;
	ns = MIN(ns, (double)instance_steal_ns(trace->history, instance));
	return instance->has_states && ns > 0 ? (uint64_t)ns : 0;
}

static void trace_waits(struct waterfall *waterfall)
{
	const struct instance *instance = waterfall->root->instance;
	struct trace *trace = waterfall->trace;
	g_autoptr(GArray) waits = instance_waits(trace->history, instance);

	array_for_each(const struct wait, wait, waits)
		steps_add(&waterfall->steps,
			  (struct step){ STEP_WAIT, wait->state == STATE_UNATTENDED ? 0 : wait->tid,
					 wait->start, wait->end, .wait.interval = *wait });
	steps_trim(&waterfall->steps, STEP_WAIT);
	pointers_for_each(struct step, step, waterfall->steps.kept[STEP_WAIT])
		explain_wait(trace, instance, step);
	waterfall->steal_ns = steal_ns(waterfall);
	waterfall->lacks_waits = trace->history->was_cut ||
				 (instance->stints && instance->stints->len >= MAX_STINTS);
}

/* Returns the start of the first waterfall that is still to come. */
static uint64_t start_until(struct waterfalls *waterfalls, uint64_t time)
{
	for (; waterfalls->started < waterfalls->all->len; waterfalls->started++) {
		struct waterfall *next = g_ptr_array_index(waterfalls->all, waterfalls->started);

		if (next->chosen.start > time)
			return next->chosen.start;
		g_ptr_array_add(waterfalls->active, next);
	}
	return UINT64_MAX;
}

/* Keeps the history from an instance's start on, until it also shows what came after the end. */
static void advance(struct waterfalls *waterfalls, uint64_t now)
{
	waterfalls->pin = start_until(waterfalls, now);
	for (unsigned int i = waterfalls->active->len; i--;) {
		struct waterfall *waterfall = g_ptr_array_index(waterfalls->active, i);

		if (!waterfall->root || now - MIN(now, BLAME_LOOKAHEAD_NS) < waterfall->root->end) {
			waterfalls->pin = MIN(waterfalls->pin, waterfall->chosen.start);
			continue;
		}
		if (waterfalls->trace->events.has_switches)
			trace_waits(waterfall);
		g_ptr_array_remove_index_fast(waterfalls->active, i);
	}
}

/* An instance ends before the hooks see its last marker, and a complete span may lie ahead. */
static int on_instance(void *context, struct instance *instance)
{
	struct waterfalls *waterfalls = context;

	if (instance->is_partial)
		return 0;
	start_until(waterfalls, MAX(instance->start, instance->end));
	pointers_for_each(struct waterfall, waterfall, waterfalls->active) {
		if (!waterfall->root && instance_is(instance, &waterfall->chosen))
			take_root(waterfall, instance);
		else if (is_inside(waterfall, instance))
			steps_add(&waterfall->steps, span_step(instance));
	}
	return 0;
}

/* Other markers are the begins and ends of steps, or the one that starts a phase. */
static bool is_a_step(const struct instance_id *chosen, const struct marker *marker)
{
	switch (marker->kind) {
	case PERFMARK_KIND_BEGIN:
	case PERFMARK_KIND_END:
	case PERFMARK_KIND_SPAN:
		return false;
	case PERFMARK_KIND_MARK:
		return chosen->kind != SPAN_PHASE;
	case PERFMARK_KIND_ASYNC_BEGIN:
	case PERFMARK_KIND_ASYNC_END:
		return chosen->kind != SPAN_ASYNC || marker->value != chosen->value;
	default:
		return true;
	}
}

static void take_marker(struct waterfall *waterfall, const struct record *record,
			struct span_context where)
{
	const struct marker *marker = &record->marker;
	struct instance *around = is_inside(waterfall, where.span) ? where.span : where.async;

	if (!is_a_step(&waterfall->chosen, marker) || !is_inside(waterfall, around))
		return;
	steps_add(&waterfall->steps,
		  (struct step){ STEP_MARKER, record->tid, record->time, record->time,
				 .instance = instance_ref(around),
				 .marker = { marker->kind, marker->value,
					     marker_intern(waterfall->trace->names, marker) } });
}

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	struct waterfalls *waterfalls = context;

	advance(waterfalls, record->time);
	pointers_for_each(struct waterfall, waterfall, waterfalls->active)
		take_marker(waterfall, record, where);
}

static bool sample_is_inside(const struct waterfall *waterfall, const struct record *record,
			     struct span_context where)
{
	const struct instance_id *chosen = &waterfall->chosen;

	if (chosen->kind == SPAN_ASYNC)
		return is_inside(waterfall, where.async);
	families_for_each(family, where.family)
		if (instance_is(family_instance(family), chosen))
			return true;
	/* A fiber that began elsewhere may have been resumed on top of the chosen span. */
	if (where.span && where.span->was_suspended && chosen->kind == SPAN_SYNC &&
	    !chosen->was_suspended)
		return record->tid == chosen->tid && record->time > chosen->start &&
		       !waterfall->root;
	return is_inside(waterfall, where.span);
}

static void on_sample(void *context, const struct record *record, const struct stack *stack,
		      struct span_context where)
{
	const struct step_sample sample = { record->time, stack, record->period, record->tid };
	struct waterfalls *waterfalls = context;

	advance(waterfalls, record->time);
	pointers_for_each(struct waterfall, waterfall, waterfalls->active)
		if (sample_is_inside(waterfall, record, where))
			g_array_append_val(waterfall->samples, sample);
}

static void waterfall_free(void *data)
{
	struct waterfall *waterfall = data;

	g_clear_pointer(&waterfall->in_order, g_ptr_array_unref);
	g_clear_pointer(&waterfall->root, step_free);
	steps_release(&waterfall->steps);
	g_array_unref(waterfall->samples);
	costs_clear(&waterfall->costs);
	g_free(waterfall);
}

void waterfalls_init(struct waterfalls *waterfalls, struct trace *trace)
{
	*waterfalls = (struct waterfalls){ trace, g_ptr_array_new_with_free_func(waterfall_free),
					   .active = g_ptr_array_new() };
}

void waterfalls_release(struct waterfalls *waterfalls)
{
	g_ptr_array_unref(waterfalls->active);
	g_ptr_array_unref(waterfalls->all);
}

struct waterfall *waterfalls_add(struct waterfalls *waterfalls, struct instance_id chosen,
				 unsigned int limit)
{
	struct waterfall *waterfall = g_new(struct waterfall, 1);

	*waterfall = (struct waterfall){ waterfalls->trace, chosen,
					 .samples = array_of(struct step_sample) };
	steps_init(&waterfall->steps, limit);
	g_ptr_array_add(waterfalls->all, waterfall);
	return waterfall;
}

static int start_compare(const void *left, const void *right)
{
	return COMPARE((*(struct waterfall *const *)left)->chosen.start,
		       (*(struct waterfall *const *)right)->chosen.start);
}

struct observer waterfalls_start(struct waterfalls *waterfalls)
{
	struct observer observer = { waterfalls,  NEED_STACKS | NEED_LABELS | NEED_UNFILTERED,
				     on_instance, on_marker,
				     on_sample,	  .pin = &waterfalls->pin };

	g_ptr_array_sort(waterfalls->all, start_compare);
	pointers_for_each(const struct waterfall, waterfall, waterfalls->all)
		observer.history_ns = MAX(observer.history_ns,
					  waterfall->chosen.end - waterfall->chosen.start + 1);
	advance(waterfalls, 0);
	return observer;
}

int waterfalls_finish(struct waterfalls *waterfalls)
{
	advance(waterfalls, UINT64_MAX);
	pointers_for_each(struct waterfall, waterfall, waterfalls->all) {
		if (!waterfall->root)
			return fail(-EIO, "%s changed while it was being read",
				    waterfalls->trace->file.name);
		waterfall->in_order =
			steps_nest(&waterfall->steps, waterfall->root, waterfall->samples);
		steps_sort_omissions(&waterfall->steps);
	}
	return 0;
}
