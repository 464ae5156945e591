/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that watches the target, from opening it to its last record. */
#ifndef MARKREC_CAPTURE_CAPTURE_H
#define MARKREC_CAPTURE_CAPTURE_H

#include "capture/samplers.h"
#include "perfdata/writer.h"

struct capture_options {
	struct sampling sampling;
	size_t perf_ring_size; /* 0 for the default */
};

struct tally {
	const char *name;
	uint64_t written;
	uint64_t lost;
};

struct capture_totals {
	struct tally markers;
	uint64_t markers_emitted;
	GArray *samplers; /* struct tally; the names belong to the capture */
	uint64_t task_records_lost;
	uint64_t throttles;
	size_t perf_ring_size;
};

struct capture;

/* Adds its events to the header. capture_free() must follow, even after an error. */
int capture_open(struct capture **result, const struct capture_options *options, pid_t pid,
		 struct header *header);
void capture_free(struct capture *capture);

/* Writes what must come before the first sample. */
void capture_begin(struct capture *capture, struct writer *writer);

/* Waits a moment for records or for wake_fd, then writes what has come. */
int capture_poll(struct capture *capture, int wake_fd);

/* Whether a watched task is still alive. */
bool capture_has_tasks(struct capture *capture);

int capture_finish(struct capture *capture);
const struct capture_totals *capture_totals(const struct capture *capture);

#endif
