/* SPDX-License-Identifier: GPL-2.0 */
/* One occurrence of a span. */
#ifndef MARKREC_ANALYSIS_INSTANCE_H
#define MARKREC_ANALYSIS_INSTANCE_H

#include <linux/perfmark.h>

#include "analysis/costs.h"
#include "base/intern.h"

enum instance_kind {
	INSTANCE_SPAN,
	INSTANCE_PHASE, /* from a plain marker to its thread's next */
	INSTANCE_ASYNC,
	INSTANCE_COMPLETE, /* after the fact, so only its times are known */
};

/* An instance with a flaw has no duration, and no part in any figure. */
enum span_status {
	SPAN_OK,
	SPAN_DOUBLED, /* it was begun again, and never ended */
	SPAN_UNENDED, /* a span around it ended first */
	SPAN_OPEN, /* its thread, or the recording, ended first */
	SPAN_STRAY, /* an end with no begin */
	SPAN_DAMAGED, /* some of its thread's markers are missing */
	SPAN_EARLY, /* it began before the recording */
	SPAN_INHERITED, /* a child process ended its copy of its parent's span */
	SPAN_STATUS_COUNT
};

enum thread_state {
	STATE_ON_CPU,
	STATE_BLOCKED,
	STATE_PREEMPTED,
	STATE_UNATTENDED, /* an async span's, while it was no thread's context */
	STATE_COUNT
};

enum group_source {
	GROUP_INHERITED,
	GROUP_LABELLED,
	GROUP_FORESEEN, /* an earlier reading saw its last label */
};

struct label {
	const struct name *key;
	const struct name *text;
};

/* A stretch that children cover: all of it, unless one had a flaw or several were joined. */
struct child_interval {
	uint64_t start;
	uint64_t end;
	uint64_t ns;
};

struct instance {
	enum instance_kind kind;
	enum span_status status;
	const struct name *name;
	const struct name *group; /* what --group-by gives it, or NULL */
	enum group_source group_source;
	uint64_t value;
	uint32_t pid;
	uint32_t tid;
	uint64_t ordinal; /* of its first marker in the recording, from 1; or 0 without one */
	uint64_t start;
	uint64_t end;
	uint64_t child_ns;
	uint64_t samples; /* like parts, counts and charges, with those of the spans inside it */
	uint64_t state_ns[STATE_COUNT];
	uint64_t counts[PERFMARK_COUNTERS_MAX];
	bool has_states;
	bool has_counts;
	bool has_lost_records; /* samples, switches or changes of context may be missing */
	bool is_admitted; /* by the filter */
	bool has_forked;
	bool shares_group; /* with a span or a gauge inside it */
	bool is_finished;
	GArray *labels; /* struct label, or NULL */
	GArray *costs;

	struct instance *parent; /* in the tree of spans */
	struct instance *recursion; /* the nearest ancestor with the same name */
	uint64_t ancestry; /* a bit for its name and each ancestor's, to cut searches short */
	uint32_t depth;
	uint32_t references;

	void *view; /* the observer's own */
	GDestroyNotify view_free;

	unsigned int interval_count;
	struct child_interval intervals[]; /* disjoint, and in order */
};

/* It holds its parent, which may be NULL, and takes its group. */
struct instance *instance_new(enum instance_kind kind, const struct name *name,
			      struct instance *parent);
struct instance *instance_ref(struct instance *instance);
void instance_unref(struct instance *instance);

/* Returns the instance or its nearest ancestor with that name, or NULL. */
struct instance *instance_within(struct instance *instance, const struct name *name);

/* Takes a child that has ended out of its self time. */
void instance_add_child(struct instance *instance, const struct instance *child);

void instance_set_label(struct instance *instance, struct label label);
const struct name *instance_label(const struct instance *instance, const struct name *key);

/* "customer=acme items=3", for g_free(); or NULL without any. */
char *instance_describe_labels(const struct instance *instance);

const char *instance_kind_name(enum instance_kind kind);
const char *span_status_name(enum span_status status);

static inline uint64_t instance_duration(const struct instance *instance)
{
	return instance->end - instance->start;
}

static inline uint64_t instance_self(const struct instance *instance)
{
	return instance_duration(instance) - MIN(instance->child_ns, instance_duration(instance));
}

#endif
