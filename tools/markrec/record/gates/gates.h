/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: the rules of --start-on, --stop-on and --only-in, the program's requests and markers, and the
 * enable and disable of -D and --control.
 * Out: the evlist's sampling events are switched, for the whole recording or for one thread.
 * Called by: record/session.c.
 */
#ifndef MARKREC_RECORD_GATES_GATES_H
#define MARKREC_RECORD_GATES_GATES_H

#include "record/perf/evlist.h"

struct gates;

/* Sets the tap if the gates must see markers. gates_free() must follow, even after an error. */
int gates_new(struct gates **result, const struct record_options *options, struct evlist *evlist,
	      struct marker_tap *tap);
void gates_free(struct gates *gates);

/* Returns the value of GATE_ENVIRONMENT for the program, or NULL. */
const char *gates_address(const struct gates *gates);

/* To be called once the sampling events are chosen, and the command is forked: it may start a thread. */
int gates_prepare(struct gates *gates);

/* Switches the sampling event of that name, or with NULL all. Returns false if there is none. */
bool gates_switch(struct gates *gates, const char *name, bool on);

void gates_add_fds(struct gates *gates, struct poll_set *polls);

/* To be called after each pass over the rings. */
void gates_update(struct gates *gates);

/* Releases the programs, writes their threads' last samples, and says what the gates missed. */
int gates_finish(struct gates *gates, struct record_totals *totals);

#endif
