/* SPDX-License-Identifier: GPL-2.0 */
/* One hit of a probe, and the markers that it gives. */
#ifndef MARKREC_RECORD_PROBES_HIT_H
#define MARKREC_RECORD_PROBES_HIT_H

#include "record/marker_writer.h"
#include "record/probes/probe.h"

struct hit {
	const struct probe *probe;
	struct marker_origin origin;
	uint64_t address; /* in user space, or 0 */
	uint64_t stack_pointer; /* 0 for a tracepoint */
	uint32_t return_address;
	uint32_t raw_size;
	const uint8_t *raw;
};

/* What a begin and its end have in common. */
struct instance_key {
	const struct probe_span *span;
	uint64_t serial; /* for a span on a thread */
	uint64_t value; /* an async span's id */
};

/* Returns the action's value= or id=, or else 0. */
uint64_t hit_value(const struct hit *hit, const struct action *action);

/* Each writes the marker and the action's labels. */
void hit_write_mark(struct marker_writer *out, const struct hit *hit, const struct action *action);
void hit_write_begin(struct marker_writer *out, const struct hit *hit, const struct action *action,
		     const struct instance_key *key);

/* With a NULL action, there are no labels. The flags are MARKER_FLAG_*. */
void hit_write_end(struct marker_writer *out, const struct hit *hit, const struct action *action,
		   const struct instance_key *key, uint16_t flags);

#endif
