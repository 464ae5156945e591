// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/slow/significance.h"
#include "analysis/stats.h"
#include "base/array.h"

/* The chance that any feature is significant when nothing differs. */
#define FALSE_ALARM 1e-3

#define NEW_FACTOR 10
#define MIN_ODDS_RATIO 2

/* A feature that is nearly everything leaves no rest to compare with. */
#define MAX_SHARE 0.99

/* With this share of it, a text stands for its kind, and a function for its caller. */
#define NEARLY_ALL 0.9

/* No passing slowdown of the machine makes an instance this many times the median. */
#define FAR_SLOWER 3

/* How many independent observations a set of instances gives, for each kind of feature. */
struct weights {
	double plain[FEATURE_KIND_COUNT];
	double by_burst[FEATURE_KIND_COUNT];
	unsigned int min_instances;
};

/* What a feature's share is relative to: sampled time, duration, or the count of instances. */
static double denominator(const struct span_feature *feature, const struct totals *totals)
{
	if (feature_is_sampled(feature))
		return totals->sampled_ns;
	return feature_takes_time(feature) ? totals->duration : (double)totals->instances;
}

static double share_in(const struct span_feature *feature, struct feature_total total,
		       const struct totals *totals)
{
	const double whole = denominator(feature, totals);

	if (whole <= 0)
		return 0;
	return MIN((feature_takes_time(feature) ? total.ns : (double)total.instances) / whole, 1);
}

double feature_excess(const struct split *split, const struct span_feature *feature,
		      const struct slow_instance *slow, struct feature_total total)
{
	const double usual = share_in(feature, feature->normal, &split->normal);

	return (total.ns - usual * denominator(feature, &slow->totals)) /
	       (1 - MIN(usual, MAX_SHARE));
}

/* The normal share is itself an estimate, so the test uses its upper confidence bound. */
static double share_ceiling(const struct span_feature *feature, const struct split *split)
{
	const double n = (double)MAX(
		feature_is_sampled(feature) ? split->normal.samples : split->normal.instances, 1);
	const double share = share_in(feature, feature->normal, &split->normal);

	/* Without a baseline profile, only a feature with most of the time can be significant. */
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
	if (feature_kinds[kind].takes_time && slow->totals.samples > 1 &&
	    mean_on_cpu(&slow->totals) >= FAR_SLOWER * (double)split->median)
		return (double)slow->totals.samples;
	if (feature_kinds[kind].is_sampled && !slow->totals.samples)
		return 0;
	return by_burst ? slow->weight : 1;
}

static double odds_ratio(double share, double normal_share)
{
	const double under = normal_share * (1 - share);

	return under > 0 ? share * (1 - normal_share) / under : share > normal_share ? INFINITY : 0;
}

/* An id or a batch number is on nearly all instances of one time range, and on no others. */
static bool is_confined_to_a_range(const struct feature_test *test, const struct split *split)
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
	/*
	 * Consecutive slow instances count as one observation, unless the feature is nearly absent
	 * from the baseline.
	 */
	const bool is_rare_in_baseline =
		feature->normal.instances * (feature_takes_time(feature) ? 1 : NEW_FACTOR) <=
		test->slow.instances;

	test->normal_share = share_in(feature, feature->normal, &split->normal);
	test->share = test->plain_sum / count;
	test->odds_ratio = odds_ratio(test->share, test->normal_share);
	test->is_new =
		test->share >= NEW_FACTOR * test->normal_share && !lacks_baseline(split, feature);
	test->neg_log_p = is_rare_in_baseline ?
				  stats_neg_log_p(count, test->share, ceiling) :
				  stats_neg_log_p(bursts, test->weighted_sum / bursts, ceiling);

	test->is_significant = test->significant_alone >= MIN_SLOW ||
			       (test->slow.instances >= weights->min_instances &&
				test->odds_ratio >= MIN_ODDS_RATIO &&
				test->neg_log_p > log(split->candidates / FALSE_ALARM));
	test->is_significant &= is_rare_in_baseline || !is_confined_to_a_range(test, split);
	test->is_significant &= !feature->label_kind || feature->seen >= MIN_SLOW;
	test->is_significant &= !feature->opens_span || feature_test_is_leaf(test);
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

	/* Two causes may dilute each other in the mean, so each instance is also tested alone. */
	test->significant_alone +=
		count > 1 && stats_neg_log_p(count, share, share_ceiling(feature, split)) >
				     log((double)split->slow->len) +
					     log(split->candidates / FALSE_ALARM) / MIN_SLOW;
}

static double instances_with(const struct feature_test *test)
{
	return (double)(test->slow.instances + test->feature->normal.instances);
}

/* Where a text and its kind are both significant, the text stays only if it is slower than the kind. */
static void choose_text_or_kind(struct feature_test *text, struct feature_test *kind,
				const struct split *split)
{
	const double own = (double)text->slow.instances / instances_with(text);
	const double usual = (double)kind->slow.instances / instances_with(kind);

	if (!text->is_significant || !kind->is_significant)
		return;
	if ((double)text->slow.instances >= NEARLY_ALL * (double)kind->slow.instances)
		kind->is_significant = false;
	else if (own < MIN_ODDS_RATIO * usual ||
		 stats_neg_log_p(instances_with(text), own, usual) <=
			 log(split->candidates / FALSE_ALARM))
		text->is_significant = false;
}

static enum priority priority_of(const struct feature_test *test, const struct split *split)
{
	const enum priority priority = feature_kinds[test->feature->kind].priority;

	if (priority != PRIORITY_MORE_OF_SOME_CODE)
		return priority;
	if (test->is_covered)
		return PRIORITY_NEVER;
	if (test->is_new)
		return PRIORITY_NEW_CODE;
	/* A caller that most normal samples have too, such as the request's handler, says nothing. */
	if ((test->normal_share > 0.5 || lacks_baseline(split, test->feature)) &&
	    test->feature->function && test->slow.body_ns < test->slow.ns / 2)
		return PRIORITY_NEVER;
	return priority;
}

/* Whether normal instances run the host too, and the inlined function is what the slow ones add. */
static bool is_new_in_host(const struct feature_test *inlined, const struct feature_test *host,
			   const struct split *split)
{
	if (host->feature->opens_span)
		return true;
	if (lacks_baseline(split, host->feature))
		return host->feature->normal.instances && !inlined->feature->normal.instances;
	return inlined->is_new && !host->is_new;
}

/*
 * An inlined function and those that it is inlined into are one piece of code, so only one of them
 * may be its cause. That is the outermost that sets the slow instances apart: a loop that several
 * slow paths share must not make one cause of them.
 */
static void choose_inlined_or_host(struct feature_test *inlined, const struct intern_set *tests,
				   const struct split *split)
{
	for (const struct stack *frame = inlined->feature->frame; frame->is_inlined;
	     frame = frame->caller) {
		struct feature_test *host = intern_set_find(
			tests,
			KEY(features_find_function(&split->features, frame->caller->function)));

		if (!host || host == inlined || !host->is_significant ||
		    priority_of(host, split) == PRIORITY_NEVER)
			continue;
		if (!is_new_in_host(inlined, host, split))
			inlined->is_covered = true;
		else if (2 * inlined->slow.ns > host->slow.ns)
			host->is_covered = true;
	}
}

void feature_tests_init(struct intern_set *tests, const struct split *split,
			const GPtrArray *members)
{
	/* The samples of a single instance can show where its own time went. */
	struct weights weights = { .min_instances = members->len == 1 ? 1 : MIN_SLOW };

	intern_set_init(tests, sizeof(struct feature_test), g_free);
	pointers_for_each(const struct slow_instance, slow, members) {
		for (enum feature_kind kind = 0; kind < FEATURE_KIND_COUNT; kind++) {
			weights.plain[kind] += observations(split, slow, kind, false);
			weights.by_burst[kind] += observations(split, slow, kind, true);
		}
		array_for_each(const struct feature_value, value, slow->values)
			observe(intern_set_get(tests, KEY(value->feature)), split, slow,
				value->total);
	}
	pointers_for_each(struct feature_test, test, tests->all)
		judge(test, split, &weights);
	pointers_for_each(struct feature_test, test, tests->all)
		if (test->feature->label_kind)
			choose_text_or_kind(test,
					    intern_set_find(tests, KEY(test->feature->label_kind)),
					    split);
	/* A host comes after the functions inside it. */
	for (unsigned int i = tests->all->len; i-- > 0;) {
		struct feature_test *test = g_ptr_array_index(tests->all, i);

		if (test->feature->function && test->is_significant)
			choose_inlined_or_host(test, tests, split);
	}
}

/* Of frames with about the same time, this prefers user code, and then the leaf function. */
static double score_of(const struct feature_test *test)
{
	const struct function *function = test->feature->function;
	/* Of two nested features, the inner has the smaller normal share, and wins. */
	const double score = test->excess_ns * (1 - test->normal_share / 10);

	if (!feature_takes_time(test->feature))
		return test->neg_log_p;
	if (!function)
		return score;
	return score * (function->in_kernel || !function->is_named ? 1.1 : 1.2) *
	       (feature_test_is_leaf(test) ? 1.06 : 1);
}

int feature_test_compare(const struct feature_test *a, const struct feature_test *b)
{
	return COMPARE(score_of(a), score_of(b));
}

static int best_first(const void *left, const void *right)
{
	return feature_test_compare(*(void *const *)right, *(void *const *)left);
}

static bool is_main_callee(const struct feature_test *test, const struct feature_test *caller)
{
	const struct function *function = test->feature->function;

	if (!function || !function->is_named || function->in_kernel ||
	    test->slow.instances >= caller->slow.instances ||
	    test->excess_ns < NEARLY_ALL * caller->excess_ns)
		return false;
	for (const struct stack *frame = test->feature->frame; frame; frame = frame->caller)
		if (frame->function == caller->feature->function)
			return true;
	return false;
}

/* A dispatcher must not come first only because a few more instances ran other work under it. */
static void put_callee_first(GPtrArray *ranked)
{
	for (unsigned int i = 1; i < ranked->len; i++) {
		if (is_main_callee(g_ptr_array_index(ranked, i), g_ptr_array_index(ranked, 0))) {
			g_ptr_array_insert(ranked, 0, g_ptr_array_steal_index(ranked, i));
			return;
		}
	}
}

GPtrArray *feature_tests_rank(const struct intern_set *tests, const struct split *split,
			      enum priority priority)
{
	GPtrArray *ranked = g_ptr_array_new();

	/* The sort is stable, and of equal frames the outermost comes last in the set. */
	for (unsigned int i = tests->all->len; i-- > 0;) {
		struct feature_test *test = g_ptr_array_index(tests->all, i);

		if (test->is_significant && priority_of(test, split) == priority)
			g_ptr_array_add(ranked, test);
	}
	g_ptr_array_sort(ranked, best_first);
	put_callee_first(ranked);
	return ranked;
}

double feature_test_extra_ns(const struct feature_test *test, const struct split *split,
			     unsigned int count)
{
	return test->slow.ns / count -
	       test->feature->normal.ns / (double)MAX(split->normal.instances, 1);
}
