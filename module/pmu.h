/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_PMU_H
#define PERFMARK_PMU_H

#include <linux/perfmark.h>
#include <linux/types.h>

#define PERFMARK_RECORD_HEADROOM sizeof(struct perfmark_counters)

struct perf_event;

int perfmark_pmu_register(void);
void perfmark_pmu_admit_events(void);
void perfmark_pmu_unregister(void);
void perfmark_pmu_deliver(struct perfmark_record *record, u32 size);
void perfmark_pmu_deliver_for_parent(struct perfmark_record *record, u32 size);
void perfmark_event_force_period(struct perf_event *event);

#endif
