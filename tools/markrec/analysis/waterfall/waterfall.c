// SPDX-License-Identifier: GPL-2.0
#include "analysis/waterfall/blockers.h"
#include "analysis/waterfall/nest.h"
#include "analysis/waterfall/waterfall.h"
#include "base/array.h"
#include "base/diagnostic.h"

static bool descends_from_chosen(const struct waterfall *waterfall, struct instance *instance)
{
	const struct choice *choice = &waterfall->choice;

	for (instance = instance_within(instance, choice->instance->name); instance;
	     instance = instance->recursion)
		if (choice_is(choice, instance))
			return true;
	return false;
}

/* All that a span's thread does is inside the span, even if it is done for an async span. */
static bool is_inside(const struct waterfall *waterfall, struct instance *instance)
{
	const struct instance *chosen = waterfall->choice.instance;

	if (!instance || chosen->kind == SPAN_COMPLETE)
		return false;
	if (instance_may_be_unattended(chosen))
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

/* Keeps the history from the instance's start on, until it also shows what came after the end. */
static void advance(struct waterfall *waterfall, uint64_t now)
{
	struct history *history = waterfall->trace->history;

	if (waterfall->has_traced || !waterfall->trace->events.has_switches)
		return;
	history->pinned = waterfall->choice.instance->start;
	if (!waterfall->root || now - MIN(now, BLAME_LOOKAHEAD_NS) < waterfall->root->end)
		return;
	trace_waits(waterfall);
	waterfall->has_traced = true;
	history->pinned = UINT64_MAX;
}

static int on_instance(void *context, struct instance *instance)
{
	struct waterfall *waterfall = context;

	if (!waterfall->root && choice_is(&waterfall->choice, instance))
		take_root(waterfall, instance);
	else if (is_inside(waterfall, instance))
		steps_add(&waterfall->steps, span_step(instance));
	return 0;
}

/* Other markers are the begins and ends of steps, or the one that starts a phase. */
static bool is_a_step(const struct instance *chosen, const struct marker *marker)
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

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	struct waterfall *waterfall = context;
	const struct marker *marker = &record->marker;
	struct instance *around = is_inside(waterfall, where.span) ? where.span : where.async;

	advance(waterfall, record->time);
	if (!is_a_step(waterfall->choice.instance, marker) || !is_inside(waterfall, around))
		return;
	steps_add(&waterfall->steps,
		  (struct step){ STEP_MARKER, record->tid, record->time, record->time,
				 .instance = instance_ref(around),
				 .marker = { marker->kind, marker->value,
					     marker_intern(waterfall->trace->names, marker) } });
}

static bool sample_is_inside(const struct waterfall *waterfall, const struct record *record,
			     struct span_context where)
{
	const struct instance *chosen = waterfall->choice.instance;

	if (chosen->kind == SPAN_ASYNC)
		return is_inside(waterfall, where.async);
	families_for_each(family, where.family)
		if (choice_is(&waterfall->choice, family_instance(family)))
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
	struct waterfall *waterfall = context;

	advance(waterfall, record->time);
	if (sample_is_inside(waterfall, record, where))
		g_array_append_val(waterfall->samples, sample);
}

int waterfall_build(struct waterfall *waterfall, struct trace *trace,
		    const struct instance_query *query, unsigned int limit)
{
	struct observer observer = { waterfall, NEED_STACKS | NEED_LABELS, on_instance, on_marker,
				     .sample = on_sample };
	int err;

	*waterfall = (struct waterfall){ .trace = trace, .samples = array_of(struct step_sample) };
	steps_init(&waterfall->steps, limit);
	err = choice_make(&waterfall->choice, trace, query);
	if (err)
		return err;

	trace->filter = (struct filter){ .window.end = UINT64_MAX };
	observer.history_ns = instance_duration(waterfall->choice.instance) + 1;
	err = trace_replay(trace, &observer, 1);
	if (err)
		return err;
	if (!waterfall->root)
		return fail(-EIO, "%s changed while it was being read", trace->file.name);

	advance(waterfall, UINT64_MAX);
	waterfall->in_order = steps_nest(&waterfall->steps, waterfall->root, waterfall->samples);
	steps_sort_omissions(&waterfall->steps);
	return 0;
}

void waterfall_release(struct waterfall *waterfall)
{
	g_clear_pointer(&waterfall->in_order, g_ptr_array_unref);
	g_clear_pointer(&waterfall->root, step_free);
	steps_release(&waterfall->steps);
	g_array_unref(waterfall->samples);
	costs_clear(&waterfall->costs);
	choice_release(&waterfall->choice);
}
