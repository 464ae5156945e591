// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/causes.h"
#include "analysis/slow/compound.h"
#include "analysis/slow/extremes.h"
#include "analysis/stats.h"
#include "base/array.h"
#include "base/clock.h"

/* Each round reads the whole pool, and takes any number of causes that share no instance. */
#define MAX_ROUNDS 32
#define MAX_COMPOUNDS_A_ROUND 4

/* One instance is a cause of its own only with this many samples. */
#define MIN_SAMPLES_ALONE 30

/* Past this many for one cause, its other instances stay together under what they waited in. */
#define MAX_CULPRITS 64

/* A feature is an instance's cause if it holds this much of the instance's extra time. */
#define MIN_EXCESS 0.25
#define MIN_EXCESS_OF_USUAL 0.5

/* Instances that are this many times shorter than the others of a cause are tested again. */
#define FAR_SHORTER 100

#define MIN_INTERRUPT_SAMPLES 2.5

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
	GPtrArray *rest; /* until pool_compact(), it also has those that just got a cause */
	GPtrArray *causes;
	unsigned int compounds_tried; /* in this round */
};

typedef bool (*member_fn)(const struct pool *pool, const struct slow_instance *slow,
			  const void *context);

double totals_sample_ratio(const struct totals *totals, const struct trace *trace)
{
	const double due = mean_on_cpu(totals) * (double)totals->instances;

	return due > 0 ? (double)totals->samples * trace->prescan.ns_per_sample / due : 0;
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

/* Long work gets preempted more often, which is an effect and not the cause. A wait does not. */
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
	if (own > preempted / 2 ||
	    (own > (double)split->median && own > preempted / (best == STATE_ON_CPU ? 10 : 4)))
		return best;
	return STATE_PREEMPTED;
}

static GPtrArray *members_where(const struct pool *pool, member_fn is_member, const void *context)
{
	GPtrArray *members = g_ptr_array_new();

	pointers_for_each(struct slow_instance, slow, pool->rest)
		if (!slow->has_cause && is_member(pool, slow, context))
			g_ptr_array_add(members, slow);
	return members;
}

static void pool_add_cause(struct pool *pool, const struct cause *cause)
{
	pointers_for_each(struct slow_instance, slow, cause->members) {
		slow->has_cause = true;
		if (!cause->value_count)
			slow->cause_feature = cause->feature;
	}
	g_ptr_array_ref(cause->members);
	g_ptr_array_add(pool->causes, g_memdup2(cause, sizeof(*cause)));
}

static void split_off(struct pool *pool, GPtrArray *members, enum cause_kind kind)
{
	struct cause cause = cause_of(members, pool->state);

	cause.kind = kind;
	pool_add_cause(pool, &cause);
}

static void pool_compact(struct pool *pool)
{
	unsigned int kept = 0;

	pointers_for_each(struct slow_instance, slow, pool->rest)
		if (!slow->has_cause)
			pool->rest->pdata[kept++] = slow;
	g_ptr_array_set_size(pool->rest, (int)kept);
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
		split_off(pool, members, CAUSE_SAMPLING);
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
			split_off(pool, members, CAUSE_FAULTS);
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
	return faults > 0 && kernel >= sampled * cause->members->len / 2 &&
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

	/* A tick takes microseconds, and a sample that lands in one stands for a whole period. */
	if (feature->kind == FEATURE_INTERRUPTS &&
	    total.ns < MIN_INTERRUPT_SAMPLES * pool->trace->prescan.ns_per_sample)
		return false;
	if (feature_is_sampled(feature))
		extra = extra_on_cpu(pool->split, &slow->totals);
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

static bool is_kernel_code(const struct span_feature *feature)
{
	return feature_is_sampled(feature) && (!feature->function || feature->function->in_kernel);
}

/*
 * A busy neighbour slows some code more than other code, but seldom this much. Kernel code is new
 * to any instance that it slows at all, so being new is not enough for it.
 */
static bool is_beyond_noise(const struct pool *pool, const struct feature_test *test,
			    const struct totals *totals)
{
	const double slowdown = mean_unpreempted(totals) / (double)MAX(pool->split->median, 1);

	return !feature_takes_time(test->feature) ||
	       (test->is_new && !is_kernel_code(test->feature)) || slowdown >= 2 ||
	       (slowdown >= 1.3 && test->odds_ratio >= 4);
}

static double feature_ns_in(const GPtrArray *members, const struct span_feature *feature)
{
	double ns = 0;

	pointers_for_each(const struct slow_instance, slow, members)
		ns += feature_values_total(slow->values, feature).ns;
	return ns;
}

/* A child span's time includes the preemption inside it. No other feature's does. */
static bool feature_holds_most(const struct split *split, const struct cause *cause)
{
	const struct span_feature *feature = cause->feature;
	const double extra = feature->kind == FEATURE_SPAN ?
				     mean_duration(&cause->totals) - mean_duration(&split->normal) :
				     split_own_extra_ns(split, &cause->totals);

	return feature_ns_in(cause->members, feature) / cause->members->len -
		       feature->normal.ns / (double)split->normal.instances >=
	       extra / 2;
}

/* Adds the cause if its feature holds most of its extra time, alone or with others. */
static bool split_off_if_explained(struct pool *pool, struct cause *cause,
				   const struct span_feature *feature)
{
	cause->kind = CAUSE_FEATURE;
	cause->feature = feature;
	if (feature_takes_time(feature) && !feature_holds_most(pool->split, cause)) {
		if (feature_is_sampled(feature) && pool->compounds_tried++ >= MAX_COMPOUNDS_A_ROUND)
			return false;
		if (!compound_explain(cause, pool->split))
			return false;
	} else if (feature_is_sampled(feature) && is_mostly_faults(pool, cause)) {
		cause->kind = CAUSE_FAULTS;
	}
	pool_add_cause(pool, cause);
	return true;
}

/* A label says nothing of why one or two of its instances took far longer than the others. */
static void drop_rare_extremes(const struct pool *pool, GPtrArray **members)
{
	g_autoptr(GPtrArray) usual = g_ptr_array_new();
	g_autoptr(GPtrArray) extreme = g_ptr_array_new();

	extremes_partition(pool->split, *members, pool->state, usual, extreme);
	if (extreme->len >= MIN_SLOW || usual->len < MIN_SLOW)
		return;
	g_ptr_array_unref(*members);
	*members = g_steal_pointer(&usual);
}

/* One stray sample in the same code does not put a short instance among far longer ones. */
static void drop_far_shorter(GPtrArray **members)
{
	g_autoptr(GPtrArray) long_ones = extremes_without_short(*members, FAR_SHORTER);

	if (long_ones->len < MIN_SLOW)
		return;
	g_ptr_array_unref(*members);
	*members = g_steal_pointer(&long_ones);
}

/* The holders are the pool's instances that have the feature at all. */
static bool split_off_feature(struct pool *pool, const struct feature_test *test,
			      const GPtrArray *holders)
{
	const struct span_feature *feature = test->feature;
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	bool is_estimate = false;
	struct totals totals;
	struct cause cause;

	pointers_for_each(struct slow_instance, slow, holders) {
		/* Its test is out of date, and must wait for the next round. */
		if (slow->has_cause)
			return false;
		if (shows_feature(pool, slow, test))
			g_ptr_array_add(members, slow);
	}
	if (feature_is_sampled(feature))
		drop_far_shorter(&members);
	totals = totals_of_all(members);
	if (members->len < MIN_SLOW || !is_beyond_noise(pool, test, &totals))
		return false;

	if (feature_is_sampled(feature)) {
		if (pool->state == STATE_UNATTENDED ||
		    feature_ns_in(members, feature) <
			    (MIN_CAUSE_SAMPLES - 0.5) * pool->trace->prescan.ns_per_sample)
			return false;
		is_estimate = feature->kind != FEATURE_INTERRUPTS &&
			      is_below_sampling_period(pool, &totals) &&
			      add_unsampled_members(pool, test, &members);
	} else if (!feature_takes_time(feature)) {
		drop_rare_extremes(pool, &members);
	}
	cause = cause_of(members, pool->state);
	cause.is_estimate = is_estimate;
	return split_off_if_explained(pool, &cause, feature);
}

static GHashTable *holders_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

/* Tries each of the tests in turn. Returns whether any became a cause. */
static bool split_off_features(struct pool *pool, const GPtrArray *ranked)
{
	g_autoptr(GHashTable) holders = holders_new();
	bool found = false;

	pointers_for_each(const struct feature_test, test, ranked)
		g_hash_table_insert(holders, (void *)test->feature, g_ptr_array_new());
	pointers_for_each(struct slow_instance, slow, pool->rest) {
		array_for_each(const struct feature_value, value, slow->values) {
			GPtrArray *array = g_hash_table_lookup(holders, value->feature);

			if (array)
				g_ptr_array_add(array, slow);
		}
	}

	pool->compounds_tried = 0;
	pointers_for_each(const struct feature_test, test, ranked)
		found |= split_off_feature(pool, test, g_hash_table_lookup(holders, test->feature));
	return found;
}

static bool run_round(struct pool *pool)
{
	struct intern_set tests;
	bool found = false;

	pool_compact(pool);
	feature_tests_init(&tests, pool->split, pool->rest);
	for (enum priority priority = 0; priority < PRIORITY_NEVER && !found; priority++) {
		g_autoptr(GPtrArray) ranked = feature_tests_rank(&tests, pool->split, priority);

		found = ranked->len && split_off_features(pool, ranked);
	}
	intern_set_release(&tests);
	return found;
}

/* Returns code that normal instances hardly run, and that holds most of this one's extra time. */
static const struct span_feature *code_of_one(const struct pool *pool, struct slow_instance *slow)
{
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	g_autoptr(GPtrArray) ranked = NULL;
	struct intern_set tests;
	struct cause cause;

	g_ptr_array_add(members, slow);
	cause = cause_of(members, pool->state);
	feature_tests_init(&tests, pool->split, members);
	ranked = feature_tests_rank(&tests, pool->split,
				    pool->split->normal.samples < MIN_BASELINE_SAMPLES ?
					    PRIORITY_MORE_OF_SOME_CODE :
					    PRIORITY_NEW_CODE);
	if (ranked->len)
		cause.feature = ((struct feature_test *)g_ptr_array_index(ranked, 0))->feature;
	intern_set_release(&tests);
	return cause.feature && feature_holds_most(pool->split, &cause) ? cause.feature : NULL;
}

static const struct span_feature *code_if_well_sampled(const struct pool *pool,
						       struct slow_instance *slow)
{
	return slow->totals.samples >= MIN_SAMPLES_ALONE ? code_of_one(pool, slow) : NULL;
}

static const struct span_feature *longest_wait(const struct pool *pool, struct slow_instance *slow)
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
	return longest;
}

/* Groups the instances by the feature that each shows by itself. Returns whether any group stood. */
static bool split_off_by(struct pool *pool, unsigned int min_members,
			 const struct span_feature *(*feature_of)(const struct pool *pool,
								  struct slow_instance *slow))
{
	g_autoptr(GPtrArray) in_order = g_ptr_array_new();
	g_autoptr(GHashTable) holders = holders_new();
	bool found = false;

	pool_compact(pool);
	pointers_for_each(struct slow_instance, slow, pool->rest) {
		void *feature = (void *)feature_of(pool, slow);

		if (!feature)
			continue;
		if (!g_hash_table_contains(holders, feature)) {
			g_hash_table_insert(holders, feature, g_ptr_array_new());
			g_ptr_array_add(in_order, feature);
		}
		g_ptr_array_add(g_hash_table_lookup(holders, feature), slow);
	}

	pointers_for_each(const struct span_feature, feature, in_order) {
		struct cause cause = cause_of(g_hash_table_lookup(holders, feature), pool->state);

		found |= cause.members->len >= min_members &&
			 split_off_if_explained(pool, &cause, feature);
	}
	return found;
}

/* Returns false if it reached the limit on rounds. */
static bool split_off_significant(struct pool *pool)
{
	bool has_tried_alone = !state_is_work(pool->state);

	for (int round = 0; round < MAX_ROUNDS; round++) {
		if (run_round(pool))
			continue;
		/* An instance with very many samples may have hidden what the others share. */
		if (has_tried_alone || !split_off_by(pool, 1, code_if_well_sampled))
			return true;
		has_tried_alone = true;
	}
	return false;
}

/* Makes a group of what is left, and further groups of its extreme instances. */
static void split_off_rest(struct pool *pool, bool has_baseline, bool is_cut_short)
{
	pool_compact(pool);
	for (bool is_extreme = false; pool->rest->len; is_extreme = true) {
		g_autoptr(GPtrArray) usual = g_ptr_array_new();
		g_autoptr(GPtrArray) extreme = g_ptr_array_new();
		struct cause cause;

		extremes_partition(pool->split, pool->rest, pool->state, usual, extreme);
		cause = cause_of(usual, pool->state);
		if (!has_baseline || usual->len < MIN_SLOW)
			cause.kind = CAUSE_TOO_FEW;
		else
			cause.kind = state_is_work(pool->state) ? CAUSE_NONE : CAUSE_STATE;
		cause.is_extreme = is_extreme;
		cause.is_cut_short = is_cut_short;
		pool_add_cause(pool, &cause);
		pool_compact(pool);
	}
}

static void pool_explain(struct pool *pool)
{
	const bool is_working = state_is_work(pool->state);
	const bool has_baseline = pool->split->normal.instances >= MIN_NORMAL;
	bool is_cut_short = false;

	/* A wait is measured and not sampled, so it needs no test. */
	if (has_baseline && pool->state == STATE_BLOCKED)
		split_off_by(pool, MIN_SLOW, longest_wait);
	if (has_baseline && is_working) {
		split_off_sampling(pool);
		split_off_counted_faults(pool);
	}
	if (has_baseline && (is_working || pool->state == STATE_UNATTENDED))
		is_cut_short = !split_off_significant(pool);
	split_off_rest(pool, has_baseline, is_cut_short);
}

/* Splits a cause by who its members waited for. Those without a culprit stay one cause. */
static void split_by_culprit(GPtrArray *causes, const struct cause *cause,
			     const struct split *split, const struct trace *trace)
{
	const bool is_on_cpu = cause->state == STATE_ON_CPU;
	const bool is_explained =
		is_on_cpu && cause->kind != CAUSE_NONE && cause->kind != CAUSE_TOO_FEW;
	struct pool pool = { split, trace, cause->state,
			     g_ptr_array_copy(cause->members, NULL, NULL), .causes = causes };

	pointers_for_each(struct slow_instance, slow, pool.rest)
		slow->has_cause = false;
	for (int round = 0; pool.rest->len; round++) {
		struct cause part = *cause;
		g_autoptr(GPtrArray) members =
			is_explained || round == MAX_CULPRITS ?
				NULL :
				culprit_find(&part.culprit, split, pool.rest, cause->state);

		if (!members) {
			members = g_ptr_array_copy(pool.rest, NULL, NULL);
			part.culprit = (struct culprit){};
		}
		part.members = members;
		part.totals = totals_of_all(members);
		pool_add_cause(&pool, &part);
		pool_compact(&pool);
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

static GPtrArray *causes_new(const struct split *split, const struct trace *trace)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(cause_free);
	GPtrArray *causes = g_ptr_array_new_with_free_func(cause_free);

	for (enum thread_state state = 0; state <= STATE_COUNT; state++) {
		struct pool pool = { split, trace, state, g_ptr_array_new(), .causes = found };

		pointers_for_each(struct slow_instance, slow, split->slow)
			if (dominant_state(split, &slow->totals) == state)
				g_ptr_array_add(pool.rest, slow);
		if (pool.rest->len)
			pool_explain(&pool);
		g_ptr_array_unref(pool.rest);
	}
	compound_merge_values(found, split);
	g_ptr_array_sort_with_data(found, cause_compare, (void *)&split->normal);
	compound_merge_parts(found, split);
	pointers_for_each(const struct cause, cause, found)
		split_by_culprit(causes, cause, split, trace);
	g_ptr_array_sort_with_data(causes, cause_compare, (void *)&split->normal);
	return causes;
}

const GPtrArray *causes_find(struct split *split, const struct trace *trace)
{
	if (!split->causes)
		split->causes =
			split->normal.instances ? causes_new(split, trace) : g_ptr_array_new();
	return split->causes;
}
