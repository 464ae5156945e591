// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/slow/significance.h"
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
static double whole_of(const struct span_feature *feature, const struct totals *totals)
{
	if (feature_is_sampled(feature))
		return totals->sampled_ns;
	return feature_takes_time(feature) ? totals->duration : (double)totals->instances;
}

static double share_in(const struct span_feature *feature, struct feature_total total,
		       const struct totals *totals)
{
	const double whole = whole_of(feature, totals);

	if (whole <= 0)
		return 0;
	return MIN((feature_takes_time(feature) ? total.ns : (double)total.instances) / whole, 1);
}

double feature_excess(const struct split *split, const struct span_feature *feature,
		      const struct slow_instance *slow, struct feature_total total)
{
	const double usual = share_in(feature, feature->normal, &split->normal);

	return (total.ns - usual * whole_of(feature, &slow->totals)) / (1 - MIN(usual, MAX_SHARE));
}

/* The normal share is itself an estimate, so the test takes the most that it may well be. */
static double share_ceiling(const struct span_feature *feature, const struct split *split)
{
	const double n = (double)MAX(
		feature_is_sampled(feature) ? split->normal.samples : split->normal.instances, 1);
	const double share = share_in(feature, feature->normal, &split->normal);

	/* Then all that can be shown is that most of the time is in it. */
	if (lacks_baseline(split, feature))
		return MAX(share, 0.5);
	return share + (2 * sqrt(n * share * (1 - share)) + 2) / n;
}

/*
 * An instance is one observation, since whatever slowed it may have hit all its samples. In one that
 * is far slower, the samples show work that was really done, and each is an observation.
 */
static double observations(const struct split *split, const struct slow_instance *slow,
			   enum feature_kind kind, bool by_burst)
{
	if (kind <= FEATURE_SPAN && slow->totals.samples > 1 &&
	    mean_on_cpu(&slow->totals) >= FAR * (double)split->median)
		return (double)slow->totals.samples;
	if (kind <= FEATURE_FAULTS && !slow->totals.samples)
		return 0;
	return by_burst ? slow->weight : 1;
}

static double odds_ratio(double share, double normal_share)
{
	const double under = normal_share * (1 - share);

	return under > 0 ? share * (1 - normal_share) / under : share > normal_share ? INFINITY : 0;
}

/* An id or a batch's number is on nearly all the instances of one stretch, and on no others. */
static bool marks_only_a_time(const struct feature_test *test, const struct split *split)
{
	const struct span_feature *feature = test->feature;
	const uint64_t range = feature->last_index - feature->first_index + 1;

	return !feature_takes_time(feature) && 2 * feature->seen >= range &&
	       range < split->count * 9 / 10;
}

static void judge(struct feature_test *test, const struct split *split,
		  const struct weights *weights)
{
	const struct span_feature *feature = test->feature;
	const double count = weights->plain[feature->kind],
		     bursts = weights->by_burst[feature->kind];
	const double ceiling = share_ceiling(feature, split);
	/* Bursts count for less, unless the feature came with them. */
	const bool is_theirs =
		feature->normal.instances * (feature_takes_time(feature) ? 1 : NEW_FACTOR) <=
		test->slow.instances;

	test->normal_share = share_in(feature, feature->normal, &split->normal);
	test->share = test->plain_sum / count;
	test->odds_ratio = odds_ratio(test->share, test->normal_share);
	test->is_new =
		test->share >= NEW_FACTOR * test->normal_share && !lacks_baseline(split, feature);
	test->neg_log_p = is_theirs ? stats_neg_log_p(count, test->share, ceiling) :
				      stats_neg_log_p(bursts, test->weighted_sum / bursts, ceiling);

	test->is_significant =
		test->significant_alone >= MIN_SLOW ||
		(test->slow.instances >= MIN_SLOW && test->odds_ratio >= MIN_ODDS_RATIO &&
		 test->neg_log_p > log(split->features.all->len / FALSE_ALARM));
	test->is_significant &= is_theirs || !marks_only_a_time(test, split);
}

static void observe(struct feature_test *test, const struct split *split,
		    const struct slow_instance *slow, struct feature_total total)
{
	const struct span_feature *feature = test->feature;
	const double share = share_in(feature, total, &slow->totals);
	const double count = observations(split, slow, feature->kind, false);
	const double excess = feature_excess(split, feature, slow, total);

	feature_total_add(&test->slow, total);
	test->plain_sum += share * count;
	test->weighted_sum += share * observations(split, slow, feature->kind, true);
	test->excess_ns += MAX(excess, 0);

	/* Two causes may cancel in the sum. For several instances to do this by chance is far rarer. */
	test->significant_alone +=
		count > 1 && stats_neg_log_p(count, share, share_ceiling(feature, split)) >
				     log((double)split->slow->len) +
					     log(split->features.all->len / FALSE_ALARM) / MIN_SLOW;
}

void feature_tests_init(struct intern_set *tests, const struct split *split,
			const GPtrArray *members)
{
	struct weights weights = {};

	intern_set_init(tests, sizeof(struct feature_test), g_free);
	pointers_for_each(const struct slow_instance, slow, members) {
		for (enum feature_kind kind = 0; kind <= FEATURE_MARK; kind++) {
			weights.plain[kind] += observations(split, slow, kind, false);
			weights.by_burst[kind] += observations(split, slow, kind, true);
		}
		array_for_each(const struct feature_value, value, slow->values)
			observe(intern_set_get(tests, KEY(value->feature)), split, slow,
				value->total);
	}
	pointers_for_each(struct feature_test, test, tests->all)
		judge(test, split, &weights);
}
