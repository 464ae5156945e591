/* SPDX-License-Identifier: GPL-2.0 */
/* One event of a recording, as perf's evsel is: it has an fd for each CPU and attached thread. */
#ifndef MARKREC_RECORD_PERF_EVSEL_H
#define MARKREC_RECORD_PERF_EVSEL_H

#include "events/parse.h"
#include "record/marker_source.h"
#include "record/perf/mmap.h"
#include "record/target.h"

enum evsel_role {
	EVSEL_SAMPLING,
	EVSEL_MARKERS,
	EVSEL_SIDEBAND, /* fork, exit, comm and mmap records; for a task target, switches too */
	EVSEL_SWITCHES, /* for a CPU target, whose side-band event covers every CPU */
	EVSEL_WAKEUPS, /* like the switches that they explain, they pass every gate */
	EVSEL_SENTINEL, /* see attach.c */
};

struct evsel_fd {
	int fd;
	uint64_t id;
	struct perf_mmap *ring;
};

/* What read() gives. */
struct evsel_counts {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t lost;
};

struct evsel {
	enum evsel_role role;
	char *name;
	char *format; /* a tracepoint's, or NULL */
	char *filter; /* a tracepoint's, or NULL */
	struct perf_event_attr attr;
	bool on_any_core; /* a raw event, which is not tied to one kind of core */
	bool on_all_tasks; /* it is opened once on every CPU, whatever the target */
	bool packs_stack; /* in the file its call chains are a struct packed_stack */
	bool enabled;
	bool was_switched; /* it has not been enabled all the time */
	struct marker_source *source; /* takes the samples of an EVSEL_MARKERS */
	GArray *fds; /* struct evsel_fd */
	uint64_t file_id; /* the one id that replaces all the fds' ids in the file */
	uint64_t written;
	uint64_t discarded; /* duplicates, and what came before the start or after the end */
	/* Summed over the fds that have been closed. */
	uint64_t lost;
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct evsel *evsel_new(enum evsel_role role, const char *name, struct perf_event_attr attr);
void evsel_free(void *data);

/* Opens the event disabled. Returns an fd, or an error: -EXDEV if this CPU's PMU lacks it. */
int evsel_open_on(const struct evsel *evsel, const struct target *target, struct scope scope,
		  int cpu);

/* Takes ownership of an fd of this event, sends its records to the ring, and gives the fd's id. */
int evsel_adopt(struct evsel *evsel, int fd, struct perf_mmap *ring, uint64_t *id);

/* The switch has taken effect on return, in every thread that has inherited the event too. */
void evsel_switch(struct evsel *evsel, bool on);

/* Reads an fd whose attr has been through mmap_complete_attr(). What it lacks is 0. */
int evsel_read(int fd, struct evsel_counts *values);

/* The count so far, over the fds that are open. */
uint64_t evsel_count(const struct evsel *evsel);

/* How many records the open fds have so far found no room for in that ring. */
uint64_t evsel_lost_in(const struct evsel *evsel, const struct perf_mmap *ring);

/* For an enabled per-CPU event, which the kernel stops for good when the CPU goes offline. */
bool evsel_fd_has_stopped(const struct evsel_fd *entry);

/* Closes the fds that write to one ring, or with NULL all, and adds up their counts. */
int evsel_close(struct evsel *evsel, const struct perf_mmap *ring);

#endif
