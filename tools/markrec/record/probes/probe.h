/* SPDX-License-Identifier: GPL-2.0 */
/* A probe is one instruction or one tracepoint. Its actions say what a hit means to each span. */
#ifndef MARKREC_RECORD_PROBES_PROBE_H
#define MARKREC_RECORD_PROBES_PROBE_H

#include "record/probes/spec.h"
#include "symbols/sites/sites.h"

/* A text is fetched as an array of this many bytes. See add_text() in uprobe_fields.c. */
#define PROBE_TEXT_SIZE 512

/* What one --span or --mark has seen. */
struct probe_tally {
	uint64_t begins;
	uint64_t too_deep;
	uint64_t complete;
	/* Summed over those instances, so that a few long ones do not hide the cost to the rest. */
	double traps_per_ns;
};

/* A kind of span or marker. A glob gives one for each function. */
struct probe_span {
	const struct probe_spec *spec;
	unsigned int spec_index;
	char *name;
	size_t name_len;
	bool has_tail_calls;
	bool ends_in_other_frame; /* a pair's end has been seen at another stack pointer than its begin */
};

enum field_form {
	FIELD_NUMBER,
	FIELD_CHARS,
	FIELD_POINTED_CHARS, /* the pointer comes before them */
	FIELD_DATA_LOC,
	FIELD_REL_LOC,
};

/* Where a hit's raw data has an argument. */
struct field {
	const struct probe_arg *arg;
	enum field_form form;
	uint16_t offset; /* from the probe's fields_at */
	uint16_t size;
	bool is_signed;
};

/* A probe's actions take effect in this order. */
enum action_kind {
	ACTION_FALL_THROUGH,
	ACTION_TAIL_ENTRY,
	ACTION_END,
	ACTION_BEGIN,
	ACTION_ENTER,
	ACTION_MARK,
	ACTION_TAIL_CALL,
	ACTION_MAY_LEAVE,
	ACTION_LEAVE,
	ACTION_RETURN,
	ACTION_TAIL_RETURN,
};

struct action {
	enum action_kind kind;
	struct probe_span *span;
	uint64_t target; /* a tail call's */
	GArray *fields; /* struct field */
};

struct probe {
	GArray *actions; /* struct action */
	uint16_t fields_at; /* in the raw data */

	char *tracepoint; /* SYSTEM:NAME; or NULL for a uprobe, which has the rest */

	struct binary *binary;
	uint64_t offset;
	uint64_t semaphore;
	bool is_entry; /* of a function */
	bool needs_return_address;
	GString *fetches; /* the arguments of its definition, after those of struct uprobe_head */
	GString *types; /* theirs. The uprobes with the same types can share an event */
	uint16_t fetched_size;
};

/* What every uprobe fetches first. The kernel packs the fields, and does not align them. */
struct uprobe_head {
	uint32_t index; /* of the probe, since an event has many */
	uint32_t return_address; /* its low half, which pointer authentication leaves alone */
	uint64_t stack_pointer;
};

#endif
