/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of --span and --mark: [NAME=]WHAT[@FILE][,KEY=ARG]... */
#ifndef MARKREC_RECORD_PROBES_SPEC_H
#define MARKREC_RECORD_PROBES_SPEC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_PROBE_SPECS 64
#define MAX_PROBE_ARGS 12
#define MAX_PROBE_NAME 255 /* bytes of a NAME or a KEY */

enum point_kind {
	POINT_FUNCTION,
	POINT_USDT,
	POINT_TRACEPOINT,
};

struct probe_point {
	enum point_kind kind;
	char *name; /* a function or a glob; [PROVIDER:]NAME; or SYSTEM:NAME */
};

enum probe_side {
	SIDE_BEGIN,
	SIDE_END,
	SIDE_EITHER, /* the begin, unless only the end has that name */
};

enum arg_use {
	ARG_LABEL,
	ARG_VALUE,
	ARG_ID,
};

struct probe_arg {
	enum arg_use use;
	enum probe_side side;
	char *key;
	char *source; /* argN, ret, a variable or a field */
	bool is_text;
	uint8_t size; /* in bytes, or 0 for the source's own size and sign */
	bool is_signed;
};

enum spec_shape {
	SHAPE_MARK,
	SHAPE_CALL, /* from a function's entry to its return */
	SHAPE_PAIR,
};

struct probe_spec {
	enum spec_shape shape;
	char *option; /* as in "--span serve", for messages */
	char *name; /* NULL for that of each function or probe */
	char *file; /* or NULL */
	struct probe_point points[2]; /* by enum probe_side; only a pair has the second */
	GArray *args; /* struct probe_arg; a pair has an id for each side */
	bool is_async;
};

/* Appends a struct probe_spec to the array, which it creates if need be. */
int probe_specs_add(GPtrArray **specs, const char *text, bool is_mark);

/* Refuses a value that would be read only at the end. */
int probe_arg_check_side(const struct probe_spec *spec, const struct probe_arg *arg,
			 enum probe_side side);

/* Gives the N of argN. */
bool probe_arg_index(const struct probe_arg *arg, unsigned int *index);

#endif
