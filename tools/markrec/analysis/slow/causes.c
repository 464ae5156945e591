// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/causes.h"
#include "analysis/stats.h"
#include "base/array.h"
#include "base/clock.h"

#define MAX_CAUSES_PER_STATE 8

/* Past this many for one cause, its other instances stay together under what they waited in. */
#define MAX_CULPRITS 64

/* A feature is an instance's cause if it holds this much of the instance's extra time. */
#define MIN_EXCESS 0.25
#define MIN_EXCESS_OF_USUAL 0.5

#define ARTIFACT_RATIO 2
#define ARTIFACT_NEG_LOG_P 7
#define ARTIFACT_COSTS 4

/* No minor fault takes this long, so too few faults cannot explain the extra time. */
#define MAX_FAULT_NS (100.0 * NSEC_PER_USEC)

/* The slow instances with one dominant thread state that have no cause yet. */
struct pool {
	const struct split *split;
	const struct trace *trace;
	enum thread_state state;
	GPtrArray *rest;
	GPtrArray *causes;
};

typedef bool (*member_fn)(const struct pool *pool, const struct slow_instance *slow,
			  const void *context);

double totals_sample_ratio(const struct totals *totals, const struct trace *trace)
{
	const double due = mean_on_cpu(totals) * (double)totals->instances;

	return due > 0 ? (double)totals->samples * trace->prescan.ns_per_sample / due : 0;
}

double cause_bursts(const struct cause *cause)
{
	double bursts = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members)
		bursts += slow->weight;
	return bursts;
}

static double extra_in(const struct split *split, const struct totals *totals,
		       enum thread_state state)
{
	return mean_state_ns(totals, state) - mean_state_ns(&split->normal, state);
}

static double extra_on_cpu(const struct split *split, const struct totals *totals)
{
	return mean_on_cpu(totals) - mean_on_cpu(&split->normal);
}

/* Long work gets preempted more often. Preemption is then an effect, and not the cause. */
static enum thread_state dominant_state(const struct split *split, const struct totals *totals)
{
	const double preempted = extra_in(split, totals, STATE_PREEMPTED);
	enum thread_state best = STATE_ON_CPU;
	double own;

	if (!totals->timed || !split->normal.timed)
		return STATE_COUNT;

	if (extra_in(split, totals, STATE_BLOCKED) > extra_in(split, totals, best))
		best = STATE_BLOCKED;
	if (extra_in(split, totals, STATE_UNATTENDED) > extra_in(split, totals, best))
		best = STATE_UNATTENDED;
	own = extra_in(split, totals, best);
	if (own > preempted / 2 || (own > (double)split->median && own > preempted / 10))
		return best;
	return STATE_PREEMPTED;
}

static GPtrArray *members_where(const struct pool *pool, member_fn is_member, const void *context)
{
	GPtrArray *members = g_ptr_array_new();

	pointers_for_each(struct slow_instance, slow, pool->rest)
		if (is_member(pool, slow, context))
			g_ptr_array_add(members, slow);
	return members;
}

static struct totals totals_of_all(const GPtrArray *members)
{
	struct totals totals = {};

	pointers_for_each(const struct slow_instance, slow, members)
		totals_add(&totals, &slow->totals);
	return totals;
}

/* The members are in the pool's order. */
static struct cause *split_off(struct pool *pool, GPtrArray *members, enum cause_kind kind,
			       const struct span_feature *feature)
{
	const struct cause cause = { kind, pool->state, feature, g_ptr_array_ref(members),
				     .totals = totals_of_all(members) };
	GPtrArray *rest = g_ptr_array_new();
	unsigned int next = 0;

	pointers_for_each(struct slow_instance, slow, pool->rest) {
		if (next < members->len && g_ptr_array_index(members, next) == slow)
			next++;
		else
			g_ptr_array_add(rest, slow);
	}
	g_ptr_array_unref(pool->rest);
	pool->rest = rest;
	g_ptr_array_add(pool->causes, g_memdup2(&cause, sizeof(cause)));
	return g_ptr_array_index(pool->causes, pool->causes->len - 1);
}

static bool is_short(const struct pool *pool, const struct slow_instance *slow,
		     const void *context G_GNUC_UNUSED)
{
	const double cost = (double)pool->split->sample_cost;

	return mean_on_cpu(&slow->totals) < pool->trace->prescan.ns_per_sample / 2 &&
	       (cost <= 0 || extra_on_cpu(pool->split, &slow->totals) <= ARTIFACT_COSTS * cost);
}

static bool is_short_and_sampled(const struct pool *pool, const struct slow_instance *slow,
				 const void *context)
{
	return slow->totals.samples && is_short(pool, slow, context);
}

/*
 * Real work gets samples in proportion to its time. Short instances with far more than that are
 * slow because taking the sample made them so.
 */
static void split_off_sampling(struct pool *pool)
{
	g_autoptr(GPtrArray) candidates = members_where(pool, is_short, NULL);
	g_autoptr(GPtrArray) members = members_where(pool, is_short_and_sampled, NULL);
	const struct totals totals = totals_of_all(candidates);
	const double due = mean_on_cpu(&totals) / pool->trace->prescan.ns_per_sample;

	if (members->len && totals_sample_ratio(&totals, pool->trace) >= ARTIFACT_RATIO &&
	    stats_neg_log_p(candidates->len, (double)members->len / candidates->len, due) >
		    ARTIFACT_NEG_LOG_P)
		split_off(pool, members, CAUSE_SAMPLING, NULL);
}

static struct feature_total total_of_kind(const struct pool *pool, const struct slow_instance *slow,
					  enum feature_kind kind)
{
	return feature_values_total(slow->values,
				    features_find_whole(&pool->split->features, kind));
}

/* Whether it has many more faults than usual, and most of its extra time outside user code. */
static bool has_fault_burst(const struct pool *pool, const struct slow_instance *slow,
			    const void *counter)
{
	const unsigned int index = *(const unsigned int *)counter;
	const double usual = mean_count(&pool->split->normal, index);
	const double faults = mean_count(&slow->totals, index) - usual;
	const double extra = extra_on_cpu(pool->split, &slow->totals);
	const double in_program = slow->totals.sampled_ns -
				  total_of_kind(pool, slow, FEATURE_KERNEL).ns -
				  mean_sampled_ns(&pool->split->normal);

	return pool->split->normal.counted && faults >= 4 * usual + 16 &&
	       faults * MAX_FAULT_NS >= extra && in_program <= extra / 2;
}

static void split_off_counted_faults(struct pool *pool)
{
	const struct event_roles *events = &pool->trace->events;

	for (unsigned int i = 0; i < events->counter_count; i++) {
		g_autoptr(GPtrArray) members = members_where(pool, has_fault_burst, &i);

		if (attr_counts_faults(&events->counters[i]->attr) && members->len >= MIN_SLOW)
			split_off(pool, members, CAUSE_FAULTS, NULL);
	}
}

/*
 * Without stacks, only some of the kernel's fault handling is recognised by its functions' names.
 */
static bool is_mostly_faults(const struct pool *pool, const struct cause *cause)
{
	const double sampled =
		mean_sampled_ns(&cause->totals) - mean_sampled_ns(&pool->split->normal);
	double kernel = 0, faults = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members) {
		kernel += total_of_kind(pool, slow, FEATURE_KERNEL).ns;
		faults += total_of_kind(pool, slow, FEATURE_FAULTS).ns;
	}
	return kernel >= sampled * cause->members->len / 2 &&
	       faults >= kernel / (pool->trace->events.has_stacks ? 2 : 5);
}

static bool shows_feature(const struct pool *pool, const struct slow_instance *slow,
			  const void *context)
{
	const struct feature_test *test = context;
	const struct span_feature *feature = test->feature;
	const struct feature_total total = feature_values_total(slow->values, feature);
	const double excess = feature_excess(pool->split, feature, slow, total);
	double extra = slow->totals.duration - mean_duration(&pool->split->normal);

	if (!total.instances || !feature_takes_time(feature))
		return total.instances;

	/* If the kernel was not sampled, new code need only lead the sampled time. */
	if (feature_is_sampled(feature))
		extra = test->is_new && pool->trace->events.profile->attr.exclude_kernel ?
				slow->totals.sampled_ns :
				extra_on_cpu(pool->split, &slow->totals);
	return excess >= (test->is_new ? MIN_EXCESS : MIN_EXCESS_OF_USUAL) * extra;
}

static bool is_below_sampling_period(const struct pool *pool, const struct totals *totals)
{
	return extra_on_cpu(pool->split, totals) < 2 * pool->trace->prescan.ns_per_sample;
}

struct unsampled_match {
	const struct feature_test *test;
	double extra_ns; /* of the instances that show the feature, without the cost of sampling */
};

static bool may_have_feature(const struct pool *pool, const struct slow_instance *slow,
			     const void *context)
{
	const struct unsampled_match *unsampled_match = context;

	return shows_feature(pool, slow, unsampled_match->test) ||
	       (!slow->totals.samples && is_below_sampling_period(pool, &slow->totals) &&
		extra_on_cpu(pool->split, &slow->totals) >= unsampled_match->extra_ns / 2);
}

/*
 * A cause that is shorter than the sampling period leaves most of its instances without a sample.
 * Those join the sampled ones if they are as slow, and the samples account for their time too.
 */
static bool add_unsampled_members(const struct pool *pool, const struct feature_test *test,
				  GPtrArray **members)
{
	const struct totals sampled = totals_of_all(*members);
	const struct unsampled_match unsampled_match = {
		test, extra_on_cpu(pool->split, &sampled) - (double)pool->split->sample_cost
	};
	g_autoptr(GPtrArray) all = members_where(pool, may_have_feature, &unsampled_match);
	const struct totals totals = totals_of_all(all);

	if (all->len == (*members)->len ||
	    test->excess_ns < extra_on_cpu(pool->split, &totals) * all->len * 2 / 3)
		return false;
	g_ptr_array_unref(*members);
	*members = g_steal_pointer(&all);
	return true;
}

/* A busy neighbour slows some code more than other code, but seldom this much. */
static bool is_beyond_noise(const struct pool *pool, const struct feature_test *test,
			    const struct totals *totals)
{
	const double slowdown = mean_duration(totals) / (double)MAX(pool->split->median, 1);

	return !feature_takes_time(test->feature) || test->is_new || slowdown >= 2 ||
	       (slowdown >= 1.3 && test->odds_ratio >= 4);
}

static bool split_off_feature(struct pool *pool, const struct feature_test *test)
{
	const struct span_feature *feature = test->feature;
	g_autoptr(GPtrArray) members = members_where(pool, shows_feature, test);
	const struct totals totals = totals_of_all(members);
	struct cause *cause;
	bool is_estimate;

	if (members->len < MIN_SLOW || !is_beyond_noise(pool, test, &totals) ||
	    (feature_is_sampled(feature) && pool->state == STATE_UNATTENDED))
		return false;

	is_estimate = feature_is_sampled(feature) && is_below_sampling_period(pool, &totals) &&
		      add_unsampled_members(pool, test, &members);
	cause = split_off(pool, members, CAUSE_FEATURE, feature);
	cause->is_estimate = is_estimate;
	if (feature_is_sampled(feature) && is_mostly_faults(pool, cause))
		cause->kind = CAUSE_FAULTS;
	return true;
}

static bool split_off_best_feature(struct pool *pool)
{
	struct intern_set tests;
	bool found = false;

	feature_tests_init(&tests, pool->split, pool->rest);
	for (enum priority priority = 0; priority < PRIORITY_NEVER && !found; priority++) {
		const struct feature_test *best = feature_tests_best(&tests, pool->split, priority);

		found = best && split_off_feature(pool, best);
	}
	intern_set_release(&tests);
	return found;
}

static bool waits_most_in(const struct pool *pool, const struct slow_instance *slow,
			  const void *feature)
{
	const struct span_feature *longest = NULL;
	double most = 0;

	array_for_each(const struct feature_value, value, slow->values) {
		const double extra =
			value->total.ns -
			value->feature->normal.ns / (double)pool->split->normal.instances;

		if (value->feature->kind == FEATURE_WAIT && extra > most) {
			longest = value->feature;
			most = extra;
		}
	}
	return longest == feature;
}

static int wait_compare(const void *left, const void *right)
{
	const struct feature_test *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->excess_ns, a->excess_ns);
}

/* A wait is measured and not sampled, so it needs no test. */
static void split_off_waits(struct pool *pool)
{
	unsigned int tried = 0;
	struct intern_set tests;

	feature_tests_init(&tests, pool->split, pool->rest);
	g_ptr_array_sort(tests.all, wait_compare);
	pointers_for_each(const struct feature_test, test, tests.all) {
		g_autoptr(GPtrArray) members = NULL;

		if (test->feature->kind != FEATURE_WAIT || test->slow.instances < MIN_SLOW ||
		    tried++ >= MAX_CAUSES_PER_STATE)
			continue;
		members = members_where(pool, waits_most_in, test->feature);
		if (members->len >= MIN_SLOW)
			split_off(pool, members, CAUSE_FEATURE, test->feature);
	}
	intern_set_release(&tests);
}

static void pool_explain(struct pool *pool)
{
	const bool is_working = state_is_work(pool->state);
	const bool has_baseline = pool->split->normal.instances >= MIN_NORMAL;

	if (has_baseline && pool->state == STATE_BLOCKED)
		split_off_waits(pool);
	if (has_baseline && is_working) {
		split_off_sampling(pool);
		split_off_counted_faults(pool);
	}
	if (has_baseline && (is_working || pool->state == STATE_UNATTENDED))
		for (int i = 0; i < MAX_CAUSES_PER_STATE && split_off_best_feature(pool); i++)
			;

	if (!pool->rest->len)
		return;
	if (!has_baseline || pool->rest->len < MIN_SLOW)
		split_off(pool, pool->rest, CAUSE_TOO_FEW, NULL);
	else
		split_off(pool, pool->rest, is_working ? CAUSE_NONE : CAUSE_STATE, NULL);
}

/* Splits a cause by who its members waited for. Those without a culprit stay one cause. */
static void split_by_culprit(GPtrArray *causes, const struct cause *cause,
			     const struct split *split, const struct trace *trace)
{
	const bool is_on_cpu = cause->state == STATE_ON_CPU;
	const bool is_explained =
		is_on_cpu && cause->kind != CAUSE_NONE && cause->kind != CAUSE_TOO_FEW;
	struct pool pool = { split, trace, cause->state, g_ptr_array_ref(cause->members), causes };

	for (int round = 0; pool.rest->len; round++) {
		struct culprit culprit = {};
		g_autoptr(GPtrArray) members =
			is_explained || round == MAX_CULPRITS ?
				NULL :
				culprit_find(&culprit, split, pool.rest, is_on_cpu);
		struct cause *part =
			split_off(&pool, members ?: pool.rest, cause->kind, cause->feature);
		const struct cause fresh = *part;

		*part = *cause;
		part->members = fresh.members;
		part->totals = fresh.totals;
		part->culprit = culprit;
	}
	g_ptr_array_unref(pool.rest);
}

static void cause_free(void *cause)
{
	g_ptr_array_unref(((struct cause *)cause)->members);
	g_free(cause);
}

static int cause_compare(const void *left, const void *right, void *normal)
{
	const struct totals *a = &(*(struct cause *const *)left)->totals;
	const struct totals *b = &(*(struct cause *const *)right)->totals;

	return COMPARE(b->duration - mean_duration(normal) * (double)b->instances,
		       a->duration - mean_duration(normal) * (double)a->instances);
}

GPtrArray *causes_find(const struct split *split, const struct trace *trace)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(cause_free);
	GPtrArray *causes = g_ptr_array_new_with_free_func(cause_free);

	for (enum thread_state state = 0; state <= STATE_COUNT; state++) {
		struct pool pool = { split, trace, state, g_ptr_array_new(), found };

		pointers_for_each(struct slow_instance, slow, split->slow)
			if (dominant_state(split, &slow->totals) == state)
				g_ptr_array_add(pool.rest, slow);
		if (pool.rest->len)
			pool_explain(&pool);
		g_ptr_array_unref(pool.rest);
	}
	pointers_for_each(const struct cause, cause, found)
		split_by_culprit(causes, cause, split, trace);
	g_ptr_array_sort_with_data(causes, cause_compare, (void *)&split->normal);
	return causes;
}
