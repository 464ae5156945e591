// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/contrast.h"
#include "analysis/stats.h"
#include "base/array.h"

/* The chance that anything stands out when nothing is different. */
#define FALSE_ALARM 1e-3

#define NEW_FACTOR 10
#define MIN_ODDS_RATIO 2

/* A feature that is nearly everything leaves no rest to compare with. */
#define MAX_SHARE 0.99

/* No passing slowdown of the machine makes an instance this many times the median. */
#define FAR 3

/* How many observations a set of instances is, by what is observed. */
struct weights {
	double plain[FEATURE_MARK + 1];
	double by_burst[FEATURE_MARK + 1];
};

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
	const double usual = share_in(feature, feature->normal, &tail->normal);

	return (presence.ns - usual * whole_of(feature, &slow->usage)) /
	       (1 - MIN(usual, MAX_SHARE));
}

/* The normal share is itself an estimate, so the test takes the most that it may well be. */
static double share_ceiling(const struct span_feature *feature, const struct tail *tail)
{
	const double n = (double)MAX(
		feature_is_sampled(feature) ? tail->normal.samples : tail->normal.instances, 1);
	const double share = share_in(feature, feature->normal, &tail->normal);

	/* Then all that can be shown is that most of the time is in it. */
	if (lacks_baseline(tail, feature))
		return MAX(share, 0.5);
	return share + (2 * sqrt(n * share * (1 - share)) + 2) / n;
}

/*
 * An instance is one observation, since whatever slowed it may have hit all its samples. In one that
 * is far slower, the samples show work that was really done, and each is an observation.
 */
static double observations(const struct tail *tail, const struct slow_instance *slow,
			   enum feature_kind kind, bool by_burst)
{
	if (kind <= FEATURE_SPAN && slow->usage.samples > 1 &&
	    usage_on_cpu(&slow->usage) >= FAR * (double)tail->median)
		return (double)slow->usage.samples;
	if (kind <= FEATURE_FAULTS && !slow->usage.samples)
		return 0;
	return by_burst ? slow->weight : 1;
}

static double odds_ratio(double share, double normal_share)
{
	const double under = normal_share * (1 - share);

	return under > 0 ? share * (1 - normal_share) / under : share > normal_share ? INFINITY : 0;
}

/* An id or a batch's number is on nearly all the instances of one stretch, and on no others. */
static bool marks_only_a_time(const struct contrast *contrast, const struct tail *tail)
{
	const struct span_feature *feature = contrast->feature;
	const uint64_t stretch = feature->last_place - feature->first_place + 1;

	return !feature_takes_time(feature) && 2 * feature->seen >= stretch &&
	       stretch < tail->count * 9 / 10;
}

static void judge(struct contrast *contrast, const struct tail *tail, const struct weights *weights)
{
	const struct span_feature *feature = contrast->feature;
	const double count = weights->plain[feature->kind],
		     bursts = weights->by_burst[feature->kind];
	const double ceiling = share_ceiling(feature, tail);
	/* Bursts count for less, unless the feature came with them. */
	const bool is_theirs =
		feature->normal.instances * (feature_takes_time(feature) ? 1 : NEW_FACTOR) <=
		contrast->slow.instances;

	contrast->normal_share = share_in(feature, feature->normal, &tail->normal);
	contrast->share = contrast->plain_sum / count;
	contrast->odds_ratio = odds_ratio(contrast->share, contrast->normal_share);
	contrast->is_new = contrast->share >= NEW_FACTOR * contrast->normal_share &&
			   !lacks_baseline(tail, feature);
	contrast->surprise =
		is_theirs ? stats_surprise(count, contrast->share, ceiling) :
			    stats_surprise(bursts, contrast->weighted_sum / bursts, ceiling);

	contrast->stands_out =
		contrast->telling >= MIN_SLOW ||
		(contrast->slow.instances >= MIN_SLOW && contrast->odds_ratio >= MIN_ODDS_RATIO &&
		 contrast->surprise > log(tail->features.all->len / FALSE_ALARM));
	contrast->stands_out &= is_theirs || !marks_only_a_time(contrast, tail);
}

static void observe(struct contrast *contrast, const struct tail *tail,
		    const struct slow_instance *slow, struct presence presence)
{
	const struct span_feature *feature = contrast->feature;
	const double share = share_in(feature, presence, &slow->usage);
	const double count = observations(tail, slow, feature->kind, false);
	const double excess = contrast_excess(tail, feature, slow, presence);

	presence_add(&contrast->slow, presence);
	contrast->plain_sum += share * count;
	contrast->weighted_sum += share * observations(tail, slow, feature->kind, true);
	contrast->excess_ns += MAX(excess, 0);

	/* Two causes may cancel in the sum. For several instances to do this by chance is far rarer. */
	contrast->telling +=
		count > 1 && stats_surprise(count, share, share_ceiling(feature, tail)) >
				     log((double)tail->slow->len) +
					     log(tail->features.all->len / FALSE_ALARM) / MIN_SLOW;
}

void contrasts_init(struct intern_set *contrasts, const struct tail *tail, const GPtrArray *members)
{
	struct weights weights = {};

	intern_set_init(contrasts, sizeof(struct contrast), g_free);
	pointers_for_each(const struct slow_instance, slow, members) {
		for (enum feature_kind kind = 0; kind <= FEATURE_MARK; kind++) {
			weights.plain[kind] += observations(tail, slow, kind, false);
			weights.by_burst[kind] += observations(tail, slow, kind, true);
		}
		array_for_each(const struct trait, trait, slow->traits)
			observe(intern_set_get(contrasts, KEY(trait->feature)), tail, slow,
				trait->presence);
	}
	pointers_for_each(struct contrast, contrast, contrasts->all)
		judge(contrast, tail, &weights);
}
