// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's own counts in its markers. A recording puts an anchor event into a group of counters
 * that follows the thread, so the anchor is on this CPU's list exactly while they are counting here.
 */
#include <linux/file.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>

#include "active.h"
#include "compat.h"
#include "counters.h"
#include "device.h"

/**
 * perfmark_counters_take_key() - resolve the open file that pairs an anchor with its marker events
 * @event: an event that is being initialised
 *
 * Only those who hold the file can name it, so no recording can ask for another's counters.
 *
 * Return: 0, or -EBADF.
 */
int perfmark_counters_take_key(struct perf_event *event)
{
	struct file *key;

	/* The number means nothing in the task that forks, and the parent keeps the file alive. */
	if (event->parent) {
		event->pmu_private = event->parent->pmu_private;
		return 0;
	}

	key = event->attr.config1 <= INT_MAX ? fget(event->attr.config1) : NULL;
	if (!key)
		return -EBADF;
	if (!perfmark_device_owns(key)) {
		fput(key);
		return -EBADF;
	}
	event->pmu_private = key;
	return 0;
}

void perfmark_counters_drop_key(struct perf_event *event)
{
	if (!event->parent && event->pmu_private)
		fput(event->pmu_private);
}

int perfmark_anchor_init(struct perf_event *anchor)
{
	/* Its copies were checked with it, and it leads a group of its own once its leader is closed. */
	if (anchor->parent)
		return 0;
	if (is_sampling_event(anchor) || anchor->cpu != -1 || anchor->group_leader == anchor)
		return -EINVAL;

	/*
	 * From Linux 6.12, this stops perf from swapping two tasks' equivalent contexts at a switch,
	 * which keeps their sum right but mixes up their own counts.
	 */
	anchor->attr.sample_type |= COMPAT_SAMPLE_READ | PERF_SAMPLE_TID;
	return 0;
}

static bool member_read(struct perf_event *member, const struct perf_event *anchor,
			struct perfmark_counters *counters)
{
	if (READ_ONCE(member->state) != PERF_EVENT_STATE_ACTIVE)
		return false;
	if (member == anchor)
		return true;

	member->pmu->read(member);
	counters->values[counters->count++] = local64_read(&member->count);
	return true;
}

/*
 * An active group loses members only on its own CPU, by an IPI. Another CPU can append a disabled
 * one, and the walk stops there before it follows that link. So it needs no lock.
 */
static bool group_read(const struct perf_event *anchor, struct perfmark_counters *counters)
{
	struct perf_event *leader = anchor->group_leader, *member;

	if (!member_read(leader, anchor, counters))
		return false;
	list_for_each_entry(member, &leader->sibling_list, sibling_list) {
		if (counters->count == PERFMARK_COUNTERS_MAX)
			break;
		if (!member_read(member, anchor, counters))
			return false;
	}

	counters->group = leader->id;
	/* The two times are stale, but while it is active they grow alike. */
	counters->missed_ns = leader->total_time_enabled - leader->total_time_running;
	return counters->count;
}

/**
 * perfmark_counters_read() - read the counters that belong with a marker event
 * @event: a marker event with a key
 * @counters: filled, or else zeroed
 *
 * Context: Interrupts are off, and this CPU's list of events is locked.
 */
void perfmark_counters_read(const struct perf_event *event, struct perfmark_counters *counters)
{
	struct perfmark_active *active = this_cpu_ptr(&perfmark_active);
	const struct perf_event *anchor;
	unsigned int seen = 0;

	lockdep_assert_held(&active->lock);

	memset(counters, 0, sizeof(*counters));
	list_for_each_entry(anchor, &active->anchors, active_entry) {
		/* Each of a user's events comes through here, so more would take quadratic time. */
		if (++seen > PERFMARK_ANCHORS_MAX)
			return;
		if (anchor->pmu_private != event->pmu_private || !perfmark_watches_current(anchor))
			continue;
		if (!group_read(anchor, counters))
			memset(counters, 0, sizeof(*counters));
		return;
	}
}
