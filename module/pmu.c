// SPDX-License-Identifier: GPL-2.0
/*
 * The software PMU. perf calls add() for exactly the events that watch the running task, this CPU
 * or the task's cgroup, so a list of those on each CPU is all the routing that a marker needs.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <linux/sched/task_stack.h>
#include <linux/trace_events.h>

#include "active.h"
#include "compat.h"
#include "counters.h"
#include "listeners.h"
#include "pmu.h"

/*
 * No event may exist until the module has loaded: a failed init frees it whoever holds it, and before
 * Linux 6.14 event_init() can be called while perf_pmu_register() is half done.
 */
static bool pmu_is_ready;

static bool is_anchor(const struct perf_event *event)
{
	return event->attr.config == PERFMARK_EVENT_COUNTERS;
}

static __always_inline void event_deliver(struct perf_event *event, void *record, u32 size)
{
	/*
	 * A list of one: given several, older kernels reuse the first event's sample data, such as
	 * its call chain, for the others. hlist_entry is never linked to anything.
	 */
	struct hlist_head only = { .first = &event->hlist_entry };
	int context = perf_swevent_get_recursion_context();

	/* A system call cannot start inside another software event. */
	if (WARN_ON_ONCE(context < 0))
		return;

	/* This puts the recursion context. */
	perf_tp_event(0, 1, record, size, task_pt_regs(current), &only, context, NULL);
}

/* The fields move into the headroom, to make way for the counters, and then back for the next event. */
static noinline void event_deliver_with_counters(struct perf_event *event,
						 struct perfmark_record *record, u32 size)
{
	struct perfmark_record *longer = (void *)record - PERFMARK_RECORD_HEADROOM;
	struct perfmark_counters counters;

	static_assert(offsetof(struct perfmark_record, data) == PERFMARK_COUNTERS_OFFSET);

	perfmark_counters_read(event, &counters);
	memcpy(longer, record, PERFMARK_COUNTERS_OFFSET);
	memcpy(longer->data, &counters, sizeof(counters));
	longer->text_loc += sizeof(counters);

	event_deliver(event, longer, size + sizeof(counters));

	longer->text_loc -= sizeof(counters);
	memcpy(record, longer, PERFMARK_COUNTERS_OFFSET);
}

/* With a NULL namespace, the ids are the global ones. */
static void record_name_parent(struct perfmark_record *record, struct task_struct *parent,
			       struct pid_namespace *ns)
{
	record->start_ns = ns ? task_tgid_nr_ns(parent, ns) : task_tgid_nr(parent);
	record->end_ns = ns ? task_pid_nr_ns(parent, ns) : task_pid_nr(parent);
}

static __always_inline void deliver_to_all(struct perfmark_record *record, u32 size,
					   struct task_struct *parent)
{
	struct perfmark_active *active;
	struct perf_event *event;
	unsigned long flags;

	/* Keeps out the IPIs that add and remove events. */
	local_irq_save(flags);
	active = this_cpu_ptr(&perfmark_active);
	raw_spin_lock(&active->lock);
	list_for_each_entry(event, &active->markers, active_entry) {
		if (!perfmark_watches_current(event))
			continue;
		/* As for perf's own ids, the namespace is that of the original event. */
		if (parent)
			record_name_parent(record, parent, (event->parent ?: event)->ns);
		if (event->attr.config & PERFMARK_EVENT_COUNTERS)
			event_deliver_with_counters(event, record, size);
		else
			event_deliver(event, record, size);
	}
	raw_spin_unlock(&active->lock);
	local_irq_restore(flags);
}

/**
 * perfmark_pmu_deliver() - count a marker in every event that is active here, and sample it
 * @record: the raw data, after PERFMARK_RECORD_HEADROOM spare bytes; its common header is overwritten
 * @size: its size in bytes, with padding
 */
void perfmark_pmu_deliver(struct perfmark_record *record, u32 size)
{
	deliver_to_all(record, size, NULL);
}

/* Or any orphan could speak for init, and any login shell for sshd. */
static bool current_may_speak_for(const struct task_struct *task)
{
	const struct cred *cred = __task_cred(task);

	return uid_eq(current_euid(), cred->euid) || ns_capable_noaudit(cred->user_ns, CAP_SETUID);
}

/**
 * perfmark_pmu_deliver_for_parent() - the same for a marker with PERFMARK_FLAG_PARENT
 * @record: as above. For the tracepoint, it is left with the parent's global ids, or without the flag
 * @size: as above
 */
void perfmark_pmu_deliver_for_parent(struct perfmark_record *record, u32 size)
{
	struct task_struct *parent;

	rcu_read_lock();
	parent = rcu_dereference(current->real_parent);
	if (current_may_speak_for(parent)) {
		deliver_to_all(record, size, parent);
		record_name_parent(record, parent, NULL);
	} else {
		record->flags &= ~PERFMARK_FLAG_PARENT;
		perfmark_pmu_deliver(record, size);
	}
	rcu_read_unlock();
}

/**
 * perfmark_event_force_period() - make a sampling event take every marker once
 * @event: an event that is being initialised
 *
 * A longer period drops markers and a frequency also repeats them; either breaks spans. Tools
 * apply one -F or -c to all their events, so it is overridden and not refused.
 */
void perfmark_event_force_period(struct perf_event *event)
{
	if (!is_sampling_event(event))
		return;

	event->attr.freq = 0;
	event->attr.sample_period = 1;
	event->hw.sample_period = 1;
	event->hw.last_period = 1;
	local64_set(&event->hw.period_left, 1);
}

/* A parent outlives its inherited copies, so fork() need not touch the shared count. */
static bool is_listener(const struct perf_event *event)
{
	return !is_anchor(event) && !event->parent;
}

static void marker_event_destroy(struct perf_event *event)
{
	compat_disown_task_context(event);
	compat_allow_context_swap(event);
	perfmark_counters_drop_key(event);
	if (is_listener(event))
		perfmark_listeners_remove();
}

static int marker_event_check(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	/* Pairs with the release in perfmark_pmu_admit_events(). */
	if (!smp_load_acquire(&pmu_is_ready) || attr->type != event->pmu->type)
		return -ENOENT;
	if (!attr->config || attr->config & ~(u64)(PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS))
		return -EINVAL;
	if ((attr->config1 && !(attr->config & PERFMARK_EVENT_COUNTERS)) || attr->config2)
		return -EINVAL;
	/* Markers come from user mode alone, and must never signal their emitter. */
	if (attr->exclude_user || attr->sigtrap)
		return -EINVAL;
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK ? -EOPNOTSUPP : 0;
}

static int marker_event_init(struct perf_event *event)
{
	int err = marker_event_check(event);

	if (!err)
		err = compat_create_task_context(event);
	if (!err && is_anchor(event))
		err = perfmark_anchor_init(event);
	if (!err && event->attr.config & PERFMARK_EVENT_COUNTERS)
		err = perfmark_counters_take_key(event);
	if (err)
		return err;

	perfmark_event_force_period(event);
	if (is_listener(event))
		perfmark_listeners_add();
	event->destroy = marker_event_destroy;
	return 0;
}

static int marker_event_check_period(struct perf_event *event, u64 period)
{
	return period == 1 ? 0 : -EINVAL;
}

static int marker_event_add(struct perf_event *event, int flags)
{
	event->hw.state = flags & PERF_EF_START ? 0 : PERF_HES_STOPPED;
	if (is_anchor(event))
		compat_forbid_context_swap(event);
	perfmark_active_add(event, is_anchor(event));
	return 0;
}

static void marker_event_del(struct perf_event *event, int flags)
{
	perfmark_active_remove(event);
}

static void marker_event_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
}

/* The core may call this from inside perf_tp_event(), so it must leave the list alone. */
static void marker_event_stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED;
}

/* perf_tp_event() keeps the count up to date. */
static void marker_event_read(struct perf_event *event)
{
}

/*
 * perfmark/marker/ is a one-bit term, and not a file in events/: perf 6.1 makes each such file's
 * name a keyword, and could then not parse perfmark:marker. The alias is there for "perf list".
 */
PMU_FORMAT_ATTR(marker, "config:0");
PMU_EVENT_ATTR_STRING(markers, event_attr_markers, "marker=1");

static struct attribute *format_attrs[] = { &format_attr_marker.attr, NULL };
static struct attribute *event_attrs[] = { &event_attr_markers.attr.attr, NULL };

static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group event_group = { .name = "events", .attrs = event_attrs };
static const struct attribute_group *attr_groups[] = { &format_group, &event_group, NULL };

static struct pmu marker_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_sw_context,
	.capabilities = PERF_PMU_CAP_NO_NMI,
	.attr_groups = attr_groups,
	.event_init = marker_event_init,
	.check_period = marker_event_check_period,
	.add = marker_event_add,
	.del = marker_event_del,
	.start = marker_event_start,
	.stop = marker_event_stop,
	.read = marker_event_read,
};

int __init perfmark_pmu_register(void)
{
	int err = perf_pmu_register(&marker_pmu, PERFMARK_PMU_NAME, -1);

	if (err)
		compat_wait_for_pmu_users();
	return err;
}

void __init perfmark_pmu_admit_events(void)
{
	/* Whoever sees this also sees all that perf has filled in. */
	smp_store_release(&pmu_is_ready, true);
}

void perfmark_pmu_unregister(void)
{
	perf_pmu_unregister(&marker_pmu);
	compat_wait_for_pmu_users();
}
