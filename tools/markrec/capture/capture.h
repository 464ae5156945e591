/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that watches the target, from opening it to its last record. */
#ifndef MARKREC_CAPTURE_CAPTURE_H
#define MARKREC_CAPTURE_CAPTURE_H

#include "capture/samplers.h"
#include "capture/totals.h"
#include "capture/transport.h"
#include "perfdata/writer.h"

struct capture_options {
	struct sampling sampling;
	GArray *counters; /* struct event_spec, or NULL */
	enum transport transport;
	/* 0 for the defaults. */
	size_t perf_ring_size;
	size_t marker_ring_size;
};

struct capture;

/* It will add its events to the header. capture_free() must follow, even after an error. */
int capture_new(struct capture **result, const struct capture_options *options,
		struct header *header);
void capture_free(struct capture *capture);

/* Returns NAME=VALUE for the program's environment, or NULL. */
char *capture_environment(const struct capture *capture);

/* Watches the process from its next exec on. */
int capture_attach(struct capture *capture, pid_t pid);

/* Writes what must come before the first sample. */
void capture_begin(struct capture *capture, struct writer *writer);

/* Waits a moment for records or for wake_fd, then writes what has come. */
int capture_poll(struct capture *capture, int wake_fd);

/* Without perf, only tasks that have marked are known. */
bool capture_sees_all_tasks(const struct capture *capture);

/* Whether a watched task is still alive. */
bool capture_has_tasks(struct capture *capture);

int capture_finish(struct capture *capture);
const struct capture_totals *capture_totals(const struct capture *capture);

#endif
