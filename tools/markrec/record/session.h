/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: struct record_options, and what the kernel and the programs produce while they are watched.
 * Out: a perf.data file or pipe, or snapshots, and struct record_totals.
 * Called by: cmd/record.c, through session_loop.h.
 *
 * A session is all that watches the target: the evlist, the gates and a list of sources of markers.
 * session_loop.c drives it. A new source of markers implements marker_source.h.
 */
#ifndef MARKREC_RECORD_SESSION_H
#define MARKREC_RECORD_SESSION_H

#include "record/perf/evlist.h"
#include "record/rounds.h"

/* record/ prints nothing, so the command does that in these. */
struct session_hooks {
	void (*print_messages)(void);
	/* Answers --control's evlist, whose option is "", "-v", "-g" or "-F". */
	void (*print_event)(const struct event *event, const char *option);
	/* The file's data now has this size, and ends with a whole record. */
	void (*file_grew)(void *context, uint64_t size);
	void *context;
};

struct session {
	const struct record_options *options;
	const struct session_hooks *hooks;
	struct header *header;
	struct target target;
	bool has_perf; /* without perf_event_open(), only tasks that have marked are known */
	struct evlist evlist;
	GPtrArray *sources; /* struct marker_source */
	struct marker_writer own_markers;
	struct attach *attach; /* NULL for a launched command */
	struct gates *gates;
	struct gauges *gauges; /* NULL without context switches */
	struct rounds rounds;
	struct record_totals totals;
};

/* argv is for the header. session_release() must follow. */
void session_init(struct session *session, const struct record_options *options,
		  const struct session_hooks *hooks, char **argv);
void session_release(struct session *session);

/* Checks the target, and creates what the program must find in its environment. */
int session_open(struct session *session);

/* Returns each NAME=VALUE for the program's environment, for g_strfreev(). */
char **session_environment(const struct session *session);

/* Chooses the events, and completes the header's list of them. */
int session_prepare(struct session *session);

/* Starts to watch. The command is a child that has yet to exec, or 0. */
int session_begin(struct session *session, struct writer *writer, pid_t command);

/* Sleeps briefly on the rings and on the caller's descriptors, then writes what has come. */
int session_poll(struct session *session, struct poll_set *polls);

/* Writes what has come, without waiting. */
void session_drain(struct session *session);

/* Switches the event of that name, or with NULL all sampling. Returns false if there is none. */
bool session_switch(struct session *session, const char *name, bool on);

/* Writes a marker of markrec's own. */
void session_mark(struct session *session, const char *text);

/* Whether a watched task is still alive. */
bool session_has_tasks(struct session *session);

/* Stops watching, writes the last records, and completes the totals. */
int session_finish(struct session *session);

#endif
