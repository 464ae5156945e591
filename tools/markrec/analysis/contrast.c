// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/contrast.h"
#include "analysis/stats.h"
#include "array.h"

/* The chance that anything stands out when nothing is different. */
#define FALSE_ALARM 1e-3

#define NEW_FACTOR 10
#define MIN_LIFT 1.25

/* What a feature's share is a share of. */
static double whole_of(const struct span_feature *feature, const struct usage_sums *usage)
{
	if (feature_is_sampled(feature))
		return usage->sampled_ns;
	return feature_takes_time(feature) ? usage->duration : (double)usage->instances;
}

static double share_in(const struct span_feature *feature, struct presence presence,
		       const struct usage_sums *usage)
{
	const double whole = whole_of(feature, usage);

	if (whole <= 0)
		return 0;
	return MIN((feature_takes_time(feature) ? presence.ns : (double)presence.instances) / whole,
		   1);
}

double contrast_excess(const struct tail *tail, const struct span_feature *feature,
		       const struct slow_instance *slow, struct presence presence)
{
	return presence.ns -
	       share_in(feature, feature->normal, &tail->normal) * whole_of(feature, &slow->usage);
}

/* The normal share is itself an estimate, so the test takes the most that it may well be. */
static double share_ceiling(const struct contrast *contrast, const struct tail *tail)
{
	const double n = (double)(feature_is_sampled(contrast->feature) ? tail->normal.samples :
									  tail->normal.instances);
	const double seen = contrast->normal_share * n;

	return (seen + 2 * sqrt(seen) + 2) / MAX(n, 1);
}

/*
 * Each instance is one observation, however many samples it has: its samples are not independent.
 * Nor are the instances of a burst, unless the feature came with them.
 */
static void judge(struct contrast *contrast, const struct tail *tail, double count, double weight)
{
	const double ceiling = share_ceiling(contrast, tail);
	/* A label is the likelier to mark no more than a stretch of time, as a batch's does. */
	const bool is_theirs = contrast->feature->normal.instances *
				       (feature_takes_time(contrast->feature) ? 1 : NEW_FACTOR) <=
			       contrast->slow.instances;

	contrast->share /= MAX(count, 1);
	contrast->is_new = contrast->share >= NEW_FACTOR * contrast->normal_share;
	contrast->surprise =
		is_theirs ? stats_surprise(count, contrast->share, ceiling) :
			    stats_surprise(weight, contrast->weighted_share / weight, ceiling);
	contrast->stands_out = contrast->slow.instances >= MIN_SLOW &&
			       contrast->share >= MIN_LIFT * contrast->normal_share &&
			       contrast->surprise > log(tail->features.all->len / FALSE_ALARM);
}

void contrasts_init(struct keyed *contrasts, const struct tail *tail, const GPtrArray *members)
{
	double weight = 0, sampled_weight = 0, sampled = 0;

	keyed_init(contrasts, sizeof(struct contrast), g_free);
	pointers_for_each(const struct slow_instance, slow, members) {
		weight += slow->weight;
		sampled += slow->usage.samples > 0;
		sampled_weight += slow->usage.samples ? slow->weight : 0;

		array_for_each(const struct trait, trait, slow->traits) {
			struct contrast *contrast = keyed_get(contrasts, KEY(trait->feature));
			const double share =
				share_in(trait->feature, trait->presence, &slow->usage);
			const double excess =
				contrast_excess(tail, trait->feature, slow, trait->presence);

			presence_add(&contrast->slow, trait->presence);
			contrast->share += share;
			contrast->weighted_share += share * slow->weight;
			contrast->excess_ns += MAX(excess, 0);
		}
	}

	pointers_for_each(struct contrast, contrast, contrasts->all) {
		const struct span_feature *feature = contrast->feature;

		contrast->normal_share = share_in(feature, feature->normal, &tail->normal);
		if (feature_is_sampled(feature))
			judge(contrast, tail, sampled, sampled_weight);
		else
			judge(contrast, tail, members->len, weight);
	}
}
