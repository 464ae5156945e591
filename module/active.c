// SPDX-License-Identifier: GPL-2.0
#include "active.h"

DEFINE_PER_CPU(struct perfmark_active, perfmark_active);

/* perf calls add() and del() with interrupts off. */
void perfmark_active_add(struct perf_event *event, bool is_anchor)
{
	struct perfmark_active *active = this_cpu_ptr(&perfmark_active);

	raw_spin_lock(&active->lock);
	list_add_tail(&event->active_entry, is_anchor ? &active->anchors : &active->markers);
	raw_spin_unlock(&active->lock);
}

/* Nearly always on the event's own CPU, but a sibling that stayed behind is removed from any. */
void perfmark_active_remove(struct perf_event *event)
{
	struct perfmark_active *active = per_cpu_ptr(&perfmark_active, event->oncpu);

	raw_spin_lock(&active->lock);
	list_del(&event->active_entry);
	raw_spin_unlock(&active->lock);
}

void __init perfmark_active_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct perfmark_active *active = per_cpu_ptr(&perfmark_active, cpu);

		raw_spin_lock_init(&active->lock);
		INIT_LIST_HEAD(&active->markers);
		INIT_LIST_HEAD(&active->anchors);
	}
}
