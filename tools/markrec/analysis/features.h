/* SPDX-License-Identifier: GPL-2.0 */
/* What instances can have in common, and so what can tell the slow ones from the rest. */
#ifndef MARKREC_ANALYSIS_FEATURES_H
#define MARKREC_ANALYSIS_FEATURES_H

#include "analysis/study.h"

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
struct presence {
	uint64_t instances;
	double ns;
	double self_ns; /* a function's, without those that it calls */
};

struct span_feature {
	struct key key;
	enum feature_kind kind;
	const struct function *function; /* or NULL */
	struct presence normal;
	/* Among all the instances, as they ended. */
	uint64_t seen;
	uint64_t first_place;
	uint64_t last_place;
	unsigned int slot; /* its place among the traits that are being made */
};

/* One instance's part of a feature. */
struct trait {
	struct span_feature *feature;
	struct presence presence;
	const void *last_charge;
};

/* Fills a GArray with the instance's traits, and adds new features to the set. */
void traits_find(GArray *traits, struct intern_set *features, const struct study *study,
		 const struct instance *instance);

/* A presence of nothing if there is no such trait. */
struct presence traits_presence(const GArray *traits, const struct span_feature *feature);

void presence_add(struct presence *sum, struct presence more);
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
