/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: event names in perf's syntax, as -e and --count take them.
 * Out: a struct event_spec for each, with its perf_event_attr. list.h enumerates the names, and
 * classify.h says what kind of event an attr is.
 * Called by: cmd/ and record/; classify.h also by the readers of a file.
 */
#ifndef MARKREC_EVENTS_PARSE_H
#define MARKREC_EVENTS_PARSE_H

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_SAMPLED_EVENTS 256

struct event_spec {
	char *name;
	char *format; /* a tracepoint's, or NULL */
	struct perf_event_attr attr; /* only what the text says; a period of 0 if it gives none */
	bool has_modes; /* the text chose among user, kernel and hypervisor */
	bool on_any_core; /* rNNN, whose type may equal that of one of a hybrid CPU's PMUs */
};

/* Returns an array of struct event_spec. */
GArray *event_specs_new(void);

/* Adds the events of a comma-separated list. "none" and the marker event add nothing. */
int event_specs_parse(GArray *specs, const char *list);

/* Whether the text is one of the marker event's names. */
bool event_spec_is_marker(const char *text);

/* Limits the attr to user mode, and returns the name for that, for g_free(). */
char *event_spec_exclude_kernel(const char *name, struct perf_event_attr *attr);

#endif
