/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out why a span's slow instances were slow. Documentation/slow.md gives the method.
 *
 * In: a trace, a span's name and a threshold.
 * Out: groups of slow instances, each with a cause (causes.h) and the evidence for it (evidence.h).
 * Called by: output/report/slow.c.
 *
 * A feature is anything that instances can have in common, and so anything that can be a cause. For
 * a new kind of cause in the instance itself, have the replay add a cost (analysis/costs.h), map that
 * to a row of feature_kinds[] in take_cost(), and give it words in output/report/slow_text.c. A new
 * thing to wait for is an enum blame_kind (analysis/blame.h), with words in culprit_text.c there.
 */
#ifndef MARKREC_ANALYSIS_SLOW_FEATURES_H
#define MARKREC_ANALYSIS_SLOW_FEATURES_H

#include "analysis/slow/label_kinds.h"
#include "analysis/trace.h"

enum feature_kind {
	FEATURE_FUNCTION,
	FEATURE_KERNEL, /* the whole kernel, whose time is spread thinly over its functions */
	FEATURE_FAULTS, /* the kernel's handling of page faults */
	FEATURE_INTERRUPTS, /* they run on top of any code, and are no part of it */
	FEATURE_WAIT,
	FEATURE_SPAN,
	FEATURE_LABEL,
	FEATURE_LABEL_KIND, /* the texts of one key that differ only in their literals */
	FEATURE_MAGNITUDE,
	FEATURE_MARK,
	FEATURE_KIND_COUNT
};

/* The order in which significant features are tried as causes. */
enum priority {
	PRIORITY_NEW_CODE,
	PRIORITY_LABEL,
	PRIORITY_LABEL_KIND,
	PRIORITY_MORE_OF_SOME_CODE,
	PRIORITY_SPAN,
	PRIORITY_MARK,
	PRIORITY_MAGNITUDE,
	PRIORITY_NEVER
};

struct feature_properties {
	const char *name; /* in CSV and JSON */
	bool takes_time; /* or else an instance only has it or lacks it */
	bool is_sampled; /* its time is estimated from samples, and not measured */
	enum priority priority;
};

extern const struct feature_properties feature_kinds[FEATURE_KIND_COUNT];

/* A feature's total over some instances. */
struct feature_total {
	uint64_t instances;
	double ns;
	double self_ns; /* a function's, without those that it calls */
	double body_ns; /* the same, with those that are inlined into it */
};

struct span_feature {
	union {
		struct key key;
		struct { /* as in the cost that it came from */
			const void *what;
			const void *where;
		};
	};
	enum feature_kind kind;
	bool opens_span; /* the function begins nearly every instance */
	const struct function *function; /* or NULL */
	const struct span_feature *label_kind; /* a label's, or NULL */
	const struct stack *frame; /* a function's latest, which leads to its callers */
	struct feature_total normal;
	/* Among all the instances, as they ended. */
	uint64_t seen;
	uint64_t first_index;
	uint64_t last_index;
	unsigned int slot; /* its index in the array that feature_values_find() is filling */
};

/* One instance's total for one feature. */
struct feature_value {
	struct span_feature *feature;
	struct feature_total total;
	const void *last_cost;
};

/* Fills a GArray with the instance's struct feature_value, and adds new features to the set. */
void feature_values_find(GArray *values, struct intern_set *features, const struct trace *trace,
			 const struct label_kinds *kinds, const struct instance *instance);

/* Returns the text that the instance has for a FEATURE_LABEL_KIND, or NULL. */
const struct name *feature_values_example(const GArray *values, const struct span_feature *kind);

/* Returns zeros if the instance lacks the feature. */
struct feature_total feature_values_total(const GArray *values, const struct span_feature *feature);

void feature_total_add(struct feature_total *sum, struct feature_total more);
struct span_feature *features_find_whole(const struct intern_set *features, enum feature_kind kind);
struct span_feature *features_find_function(const struct intern_set *features,
					    const struct function *function);

static inline bool feature_is_sampled(const struct span_feature *feature)
{
	return feature_kinds[feature->kind].is_sampled;
}

static inline bool feature_takes_time(const struct span_feature *feature)
{
	return feature_kinds[feature->kind].takes_time;
}

#endif
