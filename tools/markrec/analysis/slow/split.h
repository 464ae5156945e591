/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Splits a span's instances into the slow ones, which it keeps, and the normal, which it adds up.
 */
#ifndef MARKREC_ANALYSIS_SLOW_SPLIT_H
#define MARKREC_ANALYSIS_SLOW_SPLIT_H

#include "analysis/lookahead.h"
#include "analysis/slow/features.h"
#include "analysis/slow/suspects.h"
#include "analysis/slow/totals.h"
#include "analysis/threshold.h"
#include "analysis/value_index.h"

/* With fewer normal instances than this, there is nothing to compare with. */
#define MIN_NORMAL 20

/* A cause needs at least this many instances. */
#define MIN_SLOW 3

struct slow_instance {
	struct totals totals;
	struct instance_id id;
	uint64_t index; /* among all the instances, as they ended */
	/*
	 * The instances of one burst share a weight of 1, since one accident may have hit them all.
	 */
	double weight;
	GArray *values;
	GArray *shares; /* struct share: who it waited for. NULL without context switches */
	const struct name *comm; /* NULL without context switches */
	uint32_t pid;
	enum thread_state state; /* its cause's, once culprit_find() has seen it */
	bool has_cause; /* it is a member of one */
	const struct span_feature *cause_feature; /* the one that made it so, or NULL */
};

struct split {
	union {
		struct key key;
		const struct name *group;
	};
	uint64_t count;
	uint64_t left_out; /* incomplete, or with lost records */
	uint64_t median;
	uint64_t threshold;
	uint64_t sample_cost; /* what a sample adds to an instance, or 0 if that cannot be seen */
	struct totals normal;
	struct totals all_slow;
	uint64_t max;
	uint64_t sampled; /* instances with a sample, slow or normal */
	struct instance_id typical; /* the normal instance nearest to the median, if there is any */
	GPtrArray *slow; /* as they ended */
	struct intern_set features;
	unsigned int candidates; /* how many of the features could be a cause */
	struct suspects suspects;
	GPtrArray *causes; /* NULL until causes_find() */

	uint64_t typical_distance;
	GArray *durations;
	GArray *once_sampled; /* the durations of the short ones with one sample */
};

/* The function that began the first instance, and how many of them all it began. */
struct opener {
	uint64_t address;
	const struct stack *site;
	uint64_t own_begins;
	uint64_t begins;
};

struct splits {
	struct trace *trace;
	const struct name *name;
	struct intern_set groups; /* struct split, the most extra time first */
	struct value_index by_value;
	struct threshold above;
	struct opener opener;
	struct label_kinds label_kinds;
	GArray *values;
	uint64_t count; /* of all groups */
	uint64_t longest_ns;
	struct suspects baseline;
	struct lookahead untraced; /* slow instances */
};

/* Whether a normal instance, out of that many, is among the few that show what is usual. */
bool split_probes(const struct instance *instance, uint64_t count);

/* Every pass delivers the slow instances in the split's order. This counts one as seen, or is NULL. */
static inline const struct slow_instance *split_next_slow(const struct split *split,
							  unsigned int *seen)
{
	return *seen < split->slow->len ? g_ptr_array_index(split->slow, (*seen)++) : NULL;
}

/* The time by which these instances exceed as many normal ones. */
static inline double split_extra_ns(const struct split *split, const struct totals *totals)
{
	return totals->duration - mean_duration(&split->normal) * (double)totals->instances;
}

/* For each instance, and without preemption, which any long work meets more of. */
static inline double split_own_extra_ns(const struct split *split, const struct totals *totals)
{
	return mean_unpreempted(totals) - mean_unpreempted(&split->normal);
}

/* splits_release() must follow, even after an error. */
int splits_build(struct splits *splits, struct trace *trace, const char *name,
		 struct threshold above);

/* The same in two steps, so that several spans of one trace can share the passes. */
int splits_init(struct splits *splits, struct trace *trace, const struct name *name,
		struct threshold above);
int splits_replay(struct splits *all, unsigned int count);

/* In a later pass, returns the split that has the instance among its slow or normal ones, or NULL. */
struct split *splits_find(const struct splits *splits, const struct instance *instance);

static inline uint64_t splits_duration(const struct splits *splits, const struct instance *instance)
{
	return splits->above.ignores_preemption ? instance_unpreempted(instance) :
						  instance_duration(instance);
}

void splits_release(struct splits *splits);

#endif
