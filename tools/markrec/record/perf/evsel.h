/* SPDX-License-Identifier: GPL-2.0 */
/* One event of a recording, which is opened many times: for each CPU, and each thread attached. */
#ifndef MARKREC_RECORD_PERF_EVSEL_H
#define MARKREC_RECORD_PERF_EVSEL_H

#include "events/parse.h"
#include "record/perf/mmap.h"
#include "record/target.h"

enum source_role {
	SOURCE_SAMPLER,
	SOURCE_MARKERS,
	SOURCE_TASKS, /* births, names and mappings, and for tasks their switches */
	SOURCE_SWITCHES, /* for CPUs, whose tasks must be followed elsewhere too */
	SOURCE_WITNESS, /* see attach.c */
};

struct handle {
	int fd;
	uint64_t id;
	struct perf_ring *ring;
};

/* What read() gives. */
struct source_figures {
	uint64_t count;
	uint64_t running_ns;
	uint64_t lost;
};

struct source {
	enum source_role role;
	char *name;
	char *format; /* a tracepoint's, or NULL */
	struct perf_event_attr attr;
	bool on_any_core; /* a raw event, which is not tied to one kind of core */
	bool enabled;
	GArray *handles; /* struct handle */
	uint64_t file_id; /* what stands for all the handles' ids in the file */
	uint64_t written;
	uint64_t left_out; /* duplicates, and what came before the start or after the end */
	/* Of the handles that have been closed. */
	uint64_t lost;
	uint64_t count;
	uint64_t running_ns;
};

/* Adds what every source has, as source_new() does. */
void source_complete_attr(struct perf_event_attr *attr);

struct source *source_new(enum source_role role, const char *name, struct perf_event_attr attr);
void source_free(void *data);

/* Opens it disabled. Returns a descriptor, -EXDEV if it is not for this CPU, or another error. */
int source_open_on(const struct source *source, const struct target *target, struct scope scope,
		   int cpu);

/* Takes a descriptor of this source, sends its records to the ring, and gives its id. */
int source_adopt(struct source *source, int fd, struct perf_ring *ring, uint64_t *id);

/* On return it has taken effect, in every thread that has inherited the event too. */
void source_switch(struct source *source, bool on);

/* The count so far, over the handles that are open. */
uint64_t source_count(const struct source *source);

/* Of an enabled event that watches a CPU. perf stops it for good when that CPU goes offline. */
bool handle_has_stopped(const struct handle *handle);

/* Closes the handles of one ring, or with NULL all, and adds up their figures. */
int source_close(struct source *source, const struct perf_ring *ring);

#endif
