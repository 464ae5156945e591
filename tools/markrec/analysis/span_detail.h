/* SPDX-License-Identifier: GPL-2.0 */
/* The detail of the spans with one name: statistics, a histogram and the slowest instances. */
#ifndef MARKREC_ANALYSIS_SPAN_DETAIL_H
#define MARKREC_ANALYSIS_SPAN_DETAIL_H

#include "analysis/aggregate.h"
#include "analysis/trace.h"
#include "analysis/value_index.h"

/* How many markers and child spans are listed for one instance. */
#define MAX_CHILD_EVENTS 20

/* A marker or a span inside an instance. */
struct child_event {
	uint64_t time;
	enum perfmark_kind kind;
	uint64_t value;
	uint64_t duration; /* a span's */
	GBytes *text;
};

struct child_events {
	GArray *first; /* struct child_event: the first to end, not the first to start */
	uint64_t left_out;
};

struct detail_group {
	union {
		struct key key;
		const struct name *group;
	};
	struct aggregate aggregate;
	uint64_t least_slow; /* no shorter instance can be among the slowest */
	GPtrArray *slowest; /* struct instance, the slowest first */
};

struct span_detail {
	struct trace *trace;
	const struct name *name;
	unsigned int slowest_kept;
	unsigned int slot;
	struct intern_set groups; /* the longest first */
	struct value_index values;
};

/* span_detail_release() must follow, even after an error. */
int span_detail_build(struct span_detail *detail, struct trace *trace, const char *name,
		      unsigned int slowest_kept);
void span_detail_release(struct span_detail *detail);

/* What happened inside one of the slowest instances, or NULL if nothing did. */
static inline struct child_events *span_detail_inside(const struct span_detail *detail,
						      const struct instance *instance)
{
	return instance->slots[detail->slot].data;
}

struct bucket {
	uint64_t from;
	uint64_t until; /* not included */
	uint64_t count;
};

/* Returns struct bucket from the shortest duration to the longest, each wider by one factor. */
GArray *aggregate_histogram(const struct aggregate *aggregate);

#endif
