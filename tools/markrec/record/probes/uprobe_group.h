/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One recording's definitions in tracefs's uprobe_events. They outlive a recorder that is killed, so
 * each group is named after a lock that its recorder holds, and the next clears those that are free.
 */
#ifndef MARKREC_RECORD_PROBES_UPROBE_GROUP_H
#define MARKREC_RECORD_PROBES_UPROBE_GROUP_H

#include "host/perf_open.h"
#include "record/probes/probe.h"

struct uprobe_group;

/* Checks the privilege, and clears what killed recorders left. Call it before any event is open. */
int uprobe_group_open(struct uprobe_group **result, const char *option);

/* Defines the uprobes (struct probe), and sets their fields_at. A hit gives the probe's index. */
int uprobe_group_define(struct uprobe_group *group, GPtrArray *uprobes);

/* Each SYSTEM:NAME that the group has. */
const GPtrArray *uprobe_group_events(const struct uprobe_group *group);

/* Puts the breakpoints into the tasks of that scope, and checks that the kernel took each. */
int uprobe_group_arm(struct uprobe_group *group, const GPtrArray *uprobes, struct scope scope,
		     int cpu);

/* Gives about how long a task takes to pass one breakpoint. */
uint64_t uprobe_group_trap_ns(const struct uprobe_group *group);

/* Removes the definitions. Close the perf events first. */
void uprobe_group_free(struct uprobe_group *group);

#endif
