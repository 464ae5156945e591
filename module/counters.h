/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_COUNTERS_H
#define PERFMARK_COUNTERS_H

struct perf_event;
struct perfmark_counters;

int perfmark_counters_take_key(struct perf_event *event);
void perfmark_counters_drop_key(struct perf_event *event);
int perfmark_anchor_init(struct perf_event *anchor);
void perfmark_counters_read(const struct perf_event *event, struct perfmark_counters *counters);

#endif
