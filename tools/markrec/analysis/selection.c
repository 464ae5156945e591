// SPDX-License-Identifier: GPL-2.0
#include "analysis/lookahead.h"
#include "analysis/selection.h"
#include "analysis/waterfall/blockers.h"
#include "base/array.h"

struct search {
	struct selection *selection;
	struct lookahead untraced;
};

static GArray *waits_for_thread(const struct selection *selection, uint32_t tid)
{
	return selection->waited_for ?
		       g_hash_table_lookup(selection->waited_for, GUINT_TO_POINTER(tid)) :
		       NULL;
}

static bool range_absorb(struct time_range *range, struct time_range other)
{
	if (other.start > range->end || other.end < range->start)
		return false;
	*range = (struct time_range){ MIN(range->start, other.start), MAX(range->end, other.end) };
	return true;
}

static void add_range(struct selection *selection, uint32_t tid, struct time_range range)
{
	GArray *ranges = waits_for_thread(selection, tid);

	if (!ranges) {
		ranges = array_of(struct time_range);
		g_hash_table_insert(selection->waited_for, GUINT_TO_POINTER(tid), ranges);
	}
	if (!ranges->len ||
	    !range_absorb(array_at(struct time_range, ranges, ranges->len - 1), range))
		g_array_append_val(ranges, range);
}

/* The waker has no blame of its own if it spent the whole wait blocked on a third thread. */
static void add_wait(struct selection *selection, const struct instance *instance,
		     const struct wait *wait)
{
	g_autoptr(GPtrArray) blockers = blockers_find(selection->trace, instance, wait);
	const struct time_range until_woken = { wait->start, wait->woken };
	const struct time_range runnable = { wait->woken, wait->end };

	if (wait->waker.kind == WAKER_THREAD && !selection->trace->history->lacks_others)
		add_range(selection, wait->waker.tid, until_woken);
	pointers_for_each(const struct blocker, blocker, blockers)
		if (blocker->comm)
			add_range(selection, blocker->tid,
				  blocker->start >= wait->woken ? runnable : until_woken);
}

static void trace_waits(void *context, const struct instance *instance, void *data G_GNUC_UNUSED)
{
	struct selection *selection = context;
	g_autoptr(GArray) waits = instance_waits(selection->trace->history, instance);

	array_for_each(const struct wait, wait, waits)
		add_wait(selection, instance, wait);
	selection->lacks_waits |= selection->trace->history->was_cut ||
				  (instance->stints && instance->stints->len >= MAX_STINTS);
}

static int on_instance(void *context, struct instance *instance)
{
	struct search *search = context;
	struct selection *selection = search->selection;
	const enum speed speed = speeds_judge(&selection->speeds, instance);
	const uint64_t now = selection->trace->history->now;

	selection->judged[speed]++;
	if (speed == SPEED_SLOW)
		g_array_append_vals(selection->slow,
				    (struct instance_id[]){ instance_id_of(instance) }, 1);
	if (speed == SPEED_SLOW && selection->trace->events.has_switches)
		lookahead_add(&search->untraced, instance, NULL, now);
	else
		lookahead_advance(&search->untraced, now);
	return 0;
}

static void on_sample(void *search, const struct record *sample,
		      const struct stack *stack G_GNUC_UNUSED,
		      struct span_context where G_GNUC_UNUSED)
{
	lookahead_advance(&((struct search *)search)->untraced, sample->time);
}

static void ranges_merge(void *tid G_GNUC_UNUSED, void *ranges, void *context G_GNUC_UNUSED)
{
	struct time_range *last = NULL;
	unsigned int kept = 0;

	g_array_sort(ranges, time_range_compare);
	array_for_each(const struct time_range, range, (GArray *)ranges)
		if (!last || !range_absorb(last, *range)) {
			last = array_at(struct time_range, (GArray *)ranges, kept++);
			*last = *range;
		}
	g_array_set_size(ranges, kept);
}

static int id_compare(const void *left, const void *right)
{
	return COMPARE(((const struct instance_id *)left)->ordinal,
		       ((const struct instance_id *)right)->ordinal);
}

int selection_keep_slow(struct selection *selection)
{
	const uint64_t longest_ns = selection->speeds.longest_ns;
	struct search search = { selection,
				 { trace_waits, selection, longest_ns, .pin = UINT64_MAX } };
	const struct observer observer = { &search,
					   NEED_STACKS,
					   on_instance,
					   .sample = on_sample,
					   .history_ns = longest_ns + 1,
					   .pin = &search.untraced.pin };
	int err;

	selection->slow = array_of(struct instance_id);
	selection->waited_for =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	err = trace_replay(selection->trace, &observer, 1);
	lookahead_advance(&search.untraced, UINT64_MAX);
	g_array_sort(selection->slow, id_compare);
	g_hash_table_foreach(selection->waited_for, ranges_merge, NULL);
	return err;
}

void selection_release(struct selection *selection)
{
	speeds_release(&selection->speeds);
	g_clear_pointer(&selection->slow, g_array_unref);
	g_clear_pointer(&selection->waited_for, g_hash_table_unref);
}

static bool is_slow(const struct selection *selection, const struct instance *instance)
{
	const unsigned int count =
		array_count_up_to(selection->slow, sizeof(struct instance_id),
				  offsetof(struct instance_id, ordinal), instance->ordinal);

	return count &&
	       instance_is(instance, array_at(struct instance_id, selection->slow, count - 1));
}

struct instance *selection_around(const struct selection *selection, struct instance *instance)
{
	if (selection->span)
		instance = instance_within(instance, selection->span);
	while (!selection->span && instance && instance->parent)
		instance = instance->parent;
	while (instance && selection->slow && !is_slow(selection, instance))
		instance = instance->recursion;
	return instance;
}

struct instance *selection_around_context(const struct selection *selection,
					  struct span_context where)
{
	struct instance *found =
		selection_around(selection, where.span) ?: selection_around(selection, where.async);

	families_for_each(family, where.family)
		if (!found &&
		    (!selection->span || family_instance(family)->name == selection->span))
			found = selection_around(selection, family_instance(family));
	return found;
}

bool selection_next_wait(const struct selection *selection, uint32_t tid, struct time_range range,
			 struct time_range *wait)
{
	const GArray *waits = waits_for_thread(selection, tid);
	/* How many end before the range. */
	const unsigned int before =
		waits && range.start ?
			array_count_up_to(waits, sizeof(*wait), offsetof(struct time_range, end),
					  range.start - 1) :
			0;

	if (!waits || before == waits->len)
		return false;
	*wait = *array_at(struct time_range, waits, before);
	return wait->start <= range.end;
}

/* A span that only touches a wait had no part in it. */
static bool waits_for_stint(const struct selection *selection, struct stint stint)
{
	const uint64_t margin = stint.end - stint.start > 1;
	struct time_range wait;

	return selection_next_wait(selection, stint.tid,
				   (struct time_range){ stint.start + margin, stint.end - margin },
				   &wait);
}

bool selection_waits_for(const struct selection *selection, const struct instance *instance)
{
	if (!instance->stints)
		return (instance->kind == SPAN_SYNC || instance->kind == SPAN_PHASE) &&
		       waits_for_stint(selection, (struct stint){ instance->tid, instance->start,
								  instance->end });
	array_for_each(const struct stint, stint, instance->stints)
		if (waits_for_stint(selection, *stint))
			return true;
	return false;
}

struct instance *selection_innermost(const struct selection *selection, struct span_context where)
{
	const struct name *span = selection->span;
	struct instance *inner = where.span;

	/* The async context is innermost, unless the thread's span began under that context. */
	if (where.async && !instance_within(inner, where.async->name))
		inner = where.async;
	if (!span || instance_within(inner, span))
		return inner;
	return instance_within(where.span, span) ? where.span : span_context_within(where, span);
}
