/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that watches the target, from opening it to its last record. */
#ifndef MARKREC_RECORD_SESSION_H
#define MARKREC_RECORD_SESSION_H

#include "perfdata/writer.h"
#include "proto/gate.h"
#include "record/perf/sample_events.h"
#include "record/poll_set.h"
#include "record/totals.h"
#include "record/transport.h"

struct capture_options {
	struct target_options target;
	struct sampling sampling;
	GArray *counters; /* struct event_spec, or NULL */
	enum transport transport;
	struct gate_rules gates;
	bool starts_disabled; /* the samplers do */
	/* 0 for the defaults. */
	size_t perf_ring_size;
	size_t marker_ring_size;
};

struct capture;

/* It will add its events to the header. capture_free() must follow, even after an error. */
int capture_new(struct capture **result, const struct capture_options *options,
		struct header *header);
void capture_free(struct capture *capture);

/* Returns each NAME=VALUE for the program's environment, for g_strfreev(). */
char **capture_environment(const struct capture *capture);

/* Settles the events, and completes the header's list of them. */
int capture_prepare(struct capture *capture);

/* Starts to watch. The command is a child that has yet to exec, or 0. */
int capture_begin(struct capture *capture, struct writer *writer, pid_t command);

/* Waits a moment for records or for what the caller waits for, then writes what has come. */
int capture_poll(struct capture *capture, struct poll_set *polls);

/* Writes what has come, without waiting. */
void capture_drain(struct capture *capture);

/* Switches the event of that name, or with NULL all samplers. Returns false if there is none. */
bool capture_switch(struct capture *capture, const char *name, bool on);

/* Writes a marker of markrec's own. */
void capture_mark(struct capture *capture, const char *text);

/* Without perf, only tasks that have marked are known. */
bool capture_sees_all_tasks(const struct capture *capture);

/* Whether a watched task is still alive. */
bool capture_has_tasks(struct capture *capture);

int capture_finish(struct capture *capture);
const struct record_totals *capture_totals(const struct capture *capture);

#endif
