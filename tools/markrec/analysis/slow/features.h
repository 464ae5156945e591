/* SPDX-License-Identifier: GPL-2.0 */
/* What instances can have in common, and so what can tell the slow ones from the rest. */
#ifndef MARKREC_ANALYSIS_SLOW_FEATURES_H
#define MARKREC_ANALYSIS_SLOW_FEATURES_H

#include "analysis/trace.h"

enum feature_kind {
	FEATURE_FUNCTION,
	FEATURE_KERNEL, /* all of it, whose time is spread thinly over its functions */
	FEATURE_FAULTS, /* the part of it that handles page faults */
	FEATURE_WAIT,
	FEATURE_SPAN,
	FEATURE_LABEL,
	FEATURE_MAGNITUDE,
	FEATURE_MARK,
};

/* A feature's total over some instances. */
struct feature_total {
	uint64_t instances;
	double ns;
	double self_ns; /* a function's, without those that it calls */
};

struct span_feature {
	struct key key;
	enum feature_kind kind;
	const struct function *function; /* or NULL */
	struct feature_total normal;
	/* Among all the instances, as they ended. */
	uint64_t seen;
	uint64_t first_index;
	uint64_t last_index;
	unsigned int slot; /* its place among the traits that are being made */
};

/* One instance's part of a feature. */
struct feature_value {
	struct span_feature *feature;
	struct feature_total total;
	const void *last_cost;
};

/* Fills a GArray with the instance's traits, and adds new features to the set. */
void feature_values_find(GArray *values, struct intern_set *features, const struct trace *trace,
			 const struct instance *instance);

/* A presence of nothing if there is no such trait. */
struct feature_total feature_values_total(const GArray *values, const struct span_feature *feature);

void feature_total_add(struct feature_total *sum, struct feature_total more);
struct span_feature *features_find_whole(const struct intern_set *features, enum feature_kind kind);

/* For g_free(). */
char *feature_describe(const struct span_feature *feature);

static inline bool feature_is_sampled(const struct span_feature *feature)
{
	return feature->kind <= FEATURE_FAULTS;
}

static inline bool feature_takes_time(const struct span_feature *feature)
{
	return feature->kind <= FEATURE_SPAN;
}

#endif
