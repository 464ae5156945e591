/* SPDX-License-Identifier: GPL-2.0 */
/*
 * record/gauges/ polls the counters of CPU time that a thread loses to no other task: to a cgroup's
 * quota, and to a hypervisor. perfdata/marker.h describes the gauges that it writes.
 *
 * In: cgroups' cpu.stat, /proc/stat, and the pid of each context switch.
 * Out: markrec's own gauges, to the session's writer.
 * Called by: record/session.c.
 */
#ifndef MARKREC_RECORD_GAUGES_GAUGES_H
#define MARKREC_RECORD_GAUGES_GAUGES_H

#include "record/marker_writer.h"
#include "record/poll_set.h"

struct gauges;

/* It writes through a copy of the marker_writer, so its gauges are in none of the totals. */
struct gauges *gauges_new(const struct marker_writer *out, bool with_steal);
void gauges_free(struct gauges *gauges);

/* Watches the process's cgroup. The first argument is the struct gauges. */
void gauges_see_process(void *gauges, uint32_t pid, bool was_preempted);

void gauges_limit_sleep(const struct gauges *gauges, struct poll_set *polls);

/* Reads the counters that are due, or with is_last all. A rise is written only with is_wanted. */
void gauges_update(struct gauges *gauges, bool is_wanted, bool is_last);

#endif
