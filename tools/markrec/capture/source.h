/* SPDX-License-Identifier: GPL-2.0 */
/* One perf event that watches a process and its descendants, opened on every CPU. */
#ifndef MARKREC_CAPTURE_SOURCE_H
#define MARKREC_CAPTURE_SOURCE_H

#include <sys/types.h>

#include "capture/event_spec.h"

struct target {
	pid_t pid;
	GArray *cpus; /* int */
};

struct source_cpu {
	int fd;
	uint64_t id;
};

struct source {
	char *name;
	struct perf_event_attr attr;
	GArray *cpus; /* struct source_cpu, in the target's order */
	uint64_t written;
	uint64_t lost;
	uint64_t count;
};

/* Whether perf_event_open is allowed at all. If not, it says why. */
bool source_is_possible(void);

struct perf_event_attr source_dummy_attr(void);

/* Adds what every source has, as source_open() does. */
void source_complete_attr(struct perf_event_attr *attr);

/* It starts at the target's exec. An error has no diagnostic yet, so that callers can retry. */
int source_open(struct source **result, const char *name, struct perf_event_attr attr,
		const struct target *target);
void source_free(void *data);

/* Gives the cause and the remedy for an error from source_open(), and returns it. */
int source_explain(int err, const char *name, const struct perf_event_attr *attr);
bool source_error_is_permission(int err);
bool source_error_is_unsupported(int err);

void source_disable(const struct source *source);

/* Adds one CPU's final figures to the totals, and gives the records that it lost. */
int source_collect(struct source *source, unsigned int index, uint64_t *lost);

#endif
