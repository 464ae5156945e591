/* SPDX-License-Identifier: GPL-2.0 */
/* Moves the records of perf's rings into the file. */
#ifndef MARKREC_RECORD_PERF_DRAIN_H
#define MARKREC_RECORD_PERF_DRAIN_H

#include "record/perf/duplicates.h"
#include "record/perf/evsel.h"
#include "record/perf/mapped_files.h"
#include "record/perf/wakeup_filter.h"

struct drain {
	struct writer *writer;
	struct header *header;
	struct mapped_files *files;
	GHashTable *evsels; /* the kernel's id -> struct evsel */
	uint64_t last_id;
	struct evsel *last_evsel;

	/*
	 * If not NULL, this sees each side-band record and each of the module's markers. It returns
	 * true to keep a side-band record out of the file.
	 */
	bool (*see_record)(void *context, const struct perf_event_header *record);
	void *record_context;

	/* If not NULL, this sees the process of each context switch. */
	void (*see_process)(void *context, uint32_t pid, bool was_preempted);
	void *process_context;

	/* Events start and stop one by one. Cutting at two instants leaves no thread with a gap. */
	uint64_t from;
	uint64_t until;
	/* When the latest pass began. All that a thread wrote before a record of this age has been read. */
	uint64_t complete_until;

	/* NULL until an attach needs them. */
	struct duplicates *duplicates;
	GHashTable *sentinel_tids; /* the drain adds each tid in the sentinel event's records */
	GHashTable *processes; /* the drain adds the pid of each fork */

	/* Both are NULL unless some wake-ups are to be left out. */
	struct evsel *wakeups;
	struct wakeup_filter *wakeup_filter;

	bool has_mapped_kernel; /* if not, the first wake-up maps it */
	uint64_t throttles;
};

void drain_init(struct drain *drain, struct header *header);
void drain_release(struct drain *drain);

/* Takes ownership of an fd of the evsel, and sends its records to the ring. */
int drain_add_fd(struct drain *drain, struct evsel *evsel, int fd, struct perf_mmap *ring);

/* Likewise for the fds that evsel_adopt() has already sent to that ring. */
void drain_add_adopted_fds(struct drain *drain, struct evsel *evsel, const struct perf_mmap *ring);

/* Closes an evsel's fds on a ring that has been drained for the last time. */
int drain_remove_fds(struct drain *drain, struct evsel *evsel, const struct perf_mmap *ring);

/* Passes the evsel's samples through a wakeup_filter. */
void drain_filter_wakeups(struct drain *drain, struct evsel *evsel, const struct event *event);

void drain_ring(struct drain *drain, struct perf_mmap *ring);

/* Call after each pass over all the rings, with the time at which the pass began. */
void drain_end_pass(struct drain *drain, uint64_t began);

/* Once a ring's fds are closed, writes the loss that the ring had no room left to report. */
void drain_finish_ring(struct drain *drain, struct perf_mmap *ring);

#endif
