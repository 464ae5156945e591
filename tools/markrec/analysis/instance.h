/* SPDX-License-Identifier: GPL-2.0 */
/* One occurrence of a span. */
#ifndef MARKREC_ANALYSIS_INSTANCE_H
#define MARKREC_ANALYSIS_INSTANCE_H

#include "analysis/costs.h"
#include "spans/matcher.h"

#define MAX_SLOTS 3

enum thread_state {
	STATE_ON_CPU,
	STATE_BLOCKED,
	STATE_PREEMPTED,
	STATE_UNATTENDED, /* while no thread had it as its context, or had resumed it */
	STATE_COUNT
};

enum group_source {
	GROUP_INHERITED,
	GROUP_LABELLED,
	GROUP_FORESEEN, /* an earlier pass saw its last label */
};

struct label {
	const struct name *key;
	const struct name *text;
};

/* Time in children: the whole interval, unless a child was incomplete or several were merged. */
struct child_interval {
	uint64_t start;
	uint64_t end;
	uint64_t ns;
};

/* A time in which a thread had an async span, or one inside it, as its context; or ran a fiber. */
struct stint {
	uint32_t tid;
	uint64_t start;
	uint64_t end;
};

#define MAX_STINTS 4096

struct instance {
	enum span_kind kind;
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
	uint64_t samples; /* like state_ns, counts and costs, it includes the spans inside */
	uint64_t state_ns[STATE_COUNT];
	uint64_t runqueue_ns; /* the part of the blocked time that came after a recorded wake-up */
	uint64_t counts[PERFMARK_COUNTERS_MAX];
	bool has_states;
	bool has_counts;
	bool has_lost_records; /* samples, switches or changes of context may be missing */
	bool is_admitted; /* by the filter */
	bool is_partial; /* so no filter admits it */
	bool has_forked;
	bool has_family; /* so it includes the work of the processes that it forked */
	bool was_suspended;
	bool shares_group; /* with a span or a gauge inside it */
	bool is_finished;
	GArray *labels; /* struct label, or NULL */
	GArray *costs;
	/* These three are only for a pass with a history. */
	GArray *stints; /* struct stint; NULL for a span that had one thread throughout */
	const struct call_path *path; /* its name and its ancestors' */
	const struct label_chain *label_chain; /* its labels and its ancestors' */

	struct instance *parent; /* in the tree of spans */
	struct instance *recursion; /* the nearest ancestor with the same name */
	uint64_t ancestry; /* a bit for its name and each ancestor's, to cut searches short */
	uint32_t depth;
	uint32_t references;

	/* What some observers of the pass keep for it. `destroy` is called when it is freed. */
	struct {
		void *data;
		GDestroyNotify destroy;
	} slots[MAX_SLOTS];

	unsigned int interval_count;
	struct child_interval intervals[]; /* disjoint, and in order */
};

/* Each pass has its own struct for an instance. This finds the same one in a later pass. */
struct instance_id {
	const struct name *name;
	uint64_t ordinal;
	uint64_t value;
	uint64_t start;
	uint64_t end;
	uint32_t tid;
	enum span_kind kind : 8;
	bool was_suspended;
};

static inline struct instance_id instance_id_of(const struct instance *instance)
{
	return (struct instance_id){ instance->name,  instance->ordinal,      instance->value,
				     instance->start, instance->end,	      instance->tid,
				     instance->kind,  instance->was_suspended };
}

static inline bool instance_is(const struct instance *instance, const struct instance_id *id)
{
	return instance->ordinal == id->ordinal && instance->name == id->name &&
	       instance->start == id->start && instance->tid == id->tid;
}

/* The instance holds a reference to its parent, which may be NULL, and takes the parent's group. */
struct instance *instance_new(const struct span *span, struct instance *parent);
struct instance *instance_ref(struct instance *instance);
void instance_unref(struct instance *instance);

/* Returns the instance or its nearest ancestor with that name, or NULL. */
struct instance *instance_within(struct instance *instance, const struct name *name);

/* Subtracts a finished child from the instance's self time. */
void instance_add_child(struct instance *instance, const struct instance *child);

/* Likewise for a time in which a fiber ran on top of the instance. */
void instance_add_stint_above(struct instance *instance, uint64_t start, uint64_t end);

void instance_add_stint(struct instance *instance, struct stint stint);

/* Whether no thread may have worked on it for a time. */
static inline bool instance_may_be_unattended(const struct instance *instance)
{
	return instance->kind == SPAN_ASYNC || instance->was_suspended;
}

void instance_set_label(struct instance *instance, struct label label);
const struct name *instance_label(const struct instance *instance, const struct name *key);

/* "customer=acme items=3", for g_free(); or NULL without any. */
char *instance_describe_labels(const struct instance *instance);

static inline uint64_t instance_duration(const struct instance *instance)
{
	return instance->end - instance->start;
}

static inline uint64_t instance_unpreempted(const struct instance *instance)
{
	const uint64_t preempted = instance->has_states ? instance->state_ns[STATE_PREEMPTED] : 0;

	return instance_duration(instance) - MIN(preempted, instance_duration(instance));
}

static inline uint64_t instance_self(const struct instance *instance)
{
	return instance_duration(instance) - MIN(instance->child_ns, instance_duration(instance));
}

#endif
