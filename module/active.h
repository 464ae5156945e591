/* SPDX-License-Identifier: GPL-2.0 */
/* The events that perf has scheduled on each CPU. */
#ifndef PERFMARK_ACTIVE_H
#define PERFMARK_ACTIVE_H

#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/spinlock.h>

/* Another CPU takes the lock only in the rare case that perfmark_watches_current() describes. */
struct perfmark_active {
	raw_spinlock_t lock;
	struct list_head markers;
	struct list_head anchors;
};

DECLARE_PER_CPU(struct perfmark_active, perfmark_active);

void perfmark_active_init(void);
void perfmark_active_add(struct perf_event *event, bool is_anchor);
void perfmark_active_remove(struct perf_event *event);

/* While the core moves a group to another PMU, a sibling can stay behind when its task leaves. */
static inline bool perfmark_watches_current(const struct perf_event *event)
{
	const struct task_struct *task = READ_ONCE(event->ctx->task);

	return !task || task == current;
}

#endif
