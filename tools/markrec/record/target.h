/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording watches. */
#ifndef MARKREC_RECORD_TARGET_H
#define MARKREC_RECORD_TARGET_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "host/perf_open.h"

enum target_kind {
	TARGET_COMMAND, /* a program that markrec launches, from its exec on */
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_CPUS,
};

struct target_options {
	enum target_kind kind;
	const char *option; /* the option that chose the kind, for messages */
	GArray *ids; /* pid_t: the processes or threads */
	bool with_children; /* the processes' present descendants too */
	GArray *cpus; /* int; NULL for all */
	char *cgroup; /* or NULL */
};

struct target {
	const struct target_options *options;
	enum target_kind kind;
	GArray *online; /* int */
	GArray *core_pmus; /* see host/hybrid.h */
	int cgroup_fd;
};

/* Checks that the target exists. target_close() must follow, even after an error. */
int target_open(struct target *target, const struct target_options *options);
void target_close(struct target *target);

/* A scope that needs the target's privilege and cannot exit. For CPUs it is the target itself. */
struct scope target_scope(const struct target *target);

/* Returns the pid_t of each process that a running target has now. */
GArray *target_processes(const struct target *target);

bool target_is_whole_machine(const struct target *target);
bool target_has_cpu(const struct target *target, int cpu);

/* Warns if a CPU has come online that has no events. */
void target_note_new_cpus(const struct target *target);

#endif
