/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(), and the cause and the fix for each of its errors. */
#ifndef MARKREC_HOST_PERF_OPEN_H
#define MARKREC_HOST_PERF_OPEN_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

/* The tasks that an event watches. */
struct scope {
	pid_t pid; /* 0 for markrec, -1 for all tasks, or a cgroup's descriptor */
	unsigned long flags;
};

#define SCOPE_SELF ((struct scope){ .pid = 0 })
#define SCOPE_ALL_TASKS ((struct scope){ .pid = -1 })

/* The dummy software event. It excludes the kernel, so it needs no privilege. */
struct perf_event_attr perf_dummy_attr(void);

/* Returns a descriptor, or a negative errno without a diagnostic. */
int perf_open(struct perf_event_attr attr, struct scope scope, int cpu, int group);

/* Opens the event disabled and closes it. Returns 0, or an error as perf_open() does. */
int perf_open_try(struct perf_event_attr attr, struct scope scope, int cpu);

/* Flips exclude_guest if that may mend the error, and returns whether it did. */
bool perf_open_flip_exclude_guest(int err, struct perf_event_attr *attr);

/* Whether the kernel has PERF_FORMAT_LOST, which came with Linux 6.0. */
bool perf_counts_losses(void);

/* Names the NMI watchdog, if it holds a hardware counter. */
void perf_note_watchdog(void);

/* Whether this user may call perf_event_open() at all. If not, a diagnostic says why. */
bool perf_open_is_allowed(void);

/* Queues the cause and the fix for an error from opening an event, and returns the error. */
int perf_open_explain(int err, const char *name, const struct perf_event_attr *attr);

/* The same for ENODEV on a CPU that was online a moment ago. */
int perf_open_explain_offline(int cpu);

bool perf_open_was_denied(int err);
bool perf_open_was_unsupported(int err);

#endif
