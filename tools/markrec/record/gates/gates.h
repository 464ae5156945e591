/* SPDX-License-Identifier: GPL-2.0 */
/* Switches the samplers: on command, and as the program's markers say. */
#ifndef MARKREC_RECORD_GATES_GATES_H
#define MARKREC_RECORD_GATES_GATES_H

#include "record/perf/evlist.h"

struct gates;

/* gates_free() must follow, even after an error. */
int gates_new(struct gates **result, const struct capture_options *options,
	      struct perf_events *events);
void gates_free(struct gates *gates);

/* Returns the value of GATE_ENVIRONMENT for the program, or NULL. */
const char *gates_address(const struct gates *gates);

/* Once the samplers are chosen. */
int gates_prepare(struct gates *gates);

/* Switches the sampler of that name, or with NULL all. Returns false if there is no such sampler. */
bool gates_switch(struct gates *gates, const char *name, bool on);

void gates_add_waits(const struct gates *gates, struct waits *waits);

/* To be called after each pass over the rings. */
void gates_update(struct gates *gates);

/* Lets the programs go, takes their threads' last samples, and says what the gates missed. */
int gates_finish(struct gates *gates, struct capture_totals *totals);

#endif
