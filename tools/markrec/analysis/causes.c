// SPDX-License-Identifier: GPL-2.0
#include "analysis/causes.h"
#include "analysis/merit.h"
#include "analysis/stats.h"
#include "base/array.h"
#include "base/clock.h"

#define MAX_CAUSES_A_PART 8

/* A feature is an instance's cause if it holds this much of the instance's extra time. */
#define MIN_EXCESS 0.25
#define MIN_EXCESS_OF_USUAL 0.5

#define ARTEFACT_RATIO 2
#define ARTEFACT_SURPRISE 7
#define ARTEFACT_COSTS 4

/* Dearer than any minor fault, so fewer faults than that cannot have taken the time. */
#define MAX_FAULT_NS (100.0 * NSEC_PER_USEC)

/* The slow instances of one part that have no cause yet. */
struct pool {
	const struct tail *tail;
	const struct study *study;
	enum time_part part;
	GPtrArray *rest;
	GPtrArray *causes;
};

typedef bool (*member_fn)(const struct pool *pool, const struct slow_instance *slow,
			  const void *context);

double usage_sample_ratio(const struct usage_sums *usage, const struct study *study)
{
	const double due = usage_on_cpu(usage) * (double)usage->instances;

	return due > 0 ? (double)usage->samples * study->survey.ns_per_sample / due : 0;
}

double cause_bursts(const struct cause *cause)
{
	double bursts = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members)
		bursts += slow->weight;
	return bursts;
}

static double extra_in(const struct tail *tail, const struct usage_sums *usage, enum time_part part)
{
	return usage_part(usage, part) - usage_part(&tail->normal, part);
}

static double extra_on_cpu(const struct tail *tail, const struct usage_sums *usage)
{
	return usage_on_cpu(usage) - usage_on_cpu(&tail->normal);
}

/* Long work draws preemption, which is then its effect and not the cause. */
static enum time_part dominant_part(const struct tail *tail, const struct usage_sums *usage)
{
	const double preempted = extra_in(tail, usage, PART_PREEMPTED);
	enum time_part best = PART_ON_CPU;
	double own;

	if (!usage->timed || !tail->normal.timed)
		return PART_COUNT;

	if (extra_in(tail, usage, PART_BLOCKED) > extra_in(tail, usage, best))
		best = PART_BLOCKED;
	if (extra_in(tail, usage, PART_UNATTENDED) > extra_in(tail, usage, best))
		best = PART_UNATTENDED;
	own = extra_in(tail, usage, best);
	if (own > preempted / 2 || (own > (double)tail->median && own > preempted / 10))
		return best;
	return PART_PREEMPTED;
}

static GPtrArray *members_where(const struct pool *pool, member_fn is_member, const void *context)
{
	GPtrArray *members = g_ptr_array_new();

	pointers_for_each(struct slow_instance, slow, pool->rest)
		if (is_member(pool, slow, context))
			g_ptr_array_add(members, slow);
	return members;
}

static struct usage_sums usage_of_all(const GPtrArray *members)
{
	struct usage_sums usage = {};

	pointers_for_each(const struct slow_instance, slow, members)
		usage_add(&usage, &slow->usage);
	return usage;
}

/* The members are in the pool's order. */
static struct cause *split_off(struct pool *pool, GPtrArray *members, enum cause_kind kind,
			       const struct span_feature *feature)
{
	const struct cause cause = { kind, pool->part, feature, g_ptr_array_ref(members),
				     .usage = usage_of_all(members) };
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
	const double cost = (double)pool->tail->sample_cost;

	return usage_on_cpu(&slow->usage) < pool->study->survey.ns_per_sample / 2 &&
	       (cost <= 0 || extra_on_cpu(pool->tail, &slow->usage) <= ARTEFACT_COSTS * cost);
}

static bool is_short_and_sampled(const struct pool *pool, const struct slow_instance *slow,
				 const void *context)
{
	return slow->usage.samples && is_short(pool, slow, context);
}

/* A real cause draws samples in proportion to its time. These have more, since a sample made them. */
static void split_off_sampling(struct pool *pool)
{
	g_autoptr(GPtrArray) candidates = members_where(pool, is_short, NULL);
	g_autoptr(GPtrArray) members = members_where(pool, is_short_and_sampled, NULL);
	const struct usage_sums usage = usage_of_all(candidates);
	const double due = usage_on_cpu(&usage) / pool->study->survey.ns_per_sample;

	if (members->len && usage_sample_ratio(&usage, pool->study) >= ARTEFACT_RATIO &&
	    stats_surprise(candidates->len, (double)members->len / candidates->len, due) >
		    ARTEFACT_SURPRISE)
		split_off(pool, members, CAUSE_SAMPLING, NULL);
}

static struct presence presence_of_whole(const struct pool *pool, const struct slow_instance *slow,
					 enum feature_kind kind)
{
	return traits_presence(slow->traits, features_find_whole(&pool->tail->features, kind));
}

/* Many more faults than usual, and most of the extra time outside the program's own code. */
static bool has_fault_burst(const struct pool *pool, const struct slow_instance *slow,
			    const void *counter)
{
	const unsigned int index = *(const unsigned int *)counter;
	const double usual = usage_count(&pool->tail->normal, index);
	const double faults = usage_count(&slow->usage, index) - usual;
	const double extra = extra_on_cpu(pool->tail, &slow->usage);
	const double in_program = slow->usage.sampled_ns -
				  presence_of_whole(pool, slow, FEATURE_KERNEL).ns -
				  usage_sampled(&pool->tail->normal);

	return pool->tail->normal.counted && faults >= 4 * usual + 16 &&
	       faults * MAX_FAULT_NS >= extra && in_program <= extra / 2;
}

static void split_off_counted_faults(struct pool *pool)
{
	const struct events *events = &pool->study->events;

	for (unsigned int i = 0; i < events->counter_count; i++) {
		g_autoptr(GPtrArray) members = members_where(pool, has_fault_burst, &i);

		if (event_counts_faults(events->counters[i]) && members->len >= MIN_SLOW)
			split_off(pool, members, CAUSE_FAULTS, NULL);
	}
}

/* Without stacks, only some of a fault's functions can be told by their names. */
static bool is_mostly_faults(const struct pool *pool, const struct cause *cause)
{
	const double sampled = usage_sampled(&cause->usage) - usage_sampled(&pool->tail->normal);
	double kernel = 0, faults = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members) {
		kernel += presence_of_whole(pool, slow, FEATURE_KERNEL).ns;
		faults += presence_of_whole(pool, slow, FEATURE_FAULTS).ns;
	}
	return kernel >= sampled * cause->members->len / 2 &&
	       faults >= kernel / (pool->study->events.has_stacks ? 2 : 5);
}

static bool shows_feature(const struct pool *pool, const struct slow_instance *slow,
			  const void *context)
{
	const struct contrast *contrast = context;
	const struct span_feature *feature = contrast->feature;
	const struct presence presence = traits_presence(slow->traits, feature);
	const double excess = contrast_excess(pool->tail, feature, slow, presence);
	double extra = slow->usage.duration - usage_duration(&pool->tail->normal);

	if (!presence.instances || !feature_takes_time(feature))
		return presence.instances;

	/* New code need only lead what was seen, if the kernel was not. */
	if (feature_is_sampled(feature))
		extra = contrast->is_new && pool->study->events.profile->attr.exclude_kernel ?
				slow->usage.sampled_ns :
				extra_on_cpu(pool->tail, &slow->usage);
	return excess >= (contrast->is_new ? MIN_EXCESS : MIN_EXCESS_OF_USUAL) * extra;
}

static bool escapes_samples(const struct pool *pool, const struct usage_sums *usage)
{
	return extra_on_cpu(pool->tail, usage) < 2 * pool->study->survey.ns_per_sample;
}

struct likeness {
	const struct contrast *contrast;
	double extra_ns; /* of those that show it, without their samples' cost */
};

static bool may_have_feature(const struct pool *pool, const struct slow_instance *slow,
			     const void *context)
{
	const struct likeness *likeness = context;

	return shows_feature(pool, slow, likeness->contrast) ||
	       (!slow->usage.samples && escapes_samples(pool, &slow->usage) &&
		extra_on_cpu(pool->tail, &slow->usage) >= likeness->extra_ns / 2);
}

/* Where most instances fall between two samples, the sampled speak for their like, if they add up. */
static bool add_the_unsampled(const struct pool *pool, const struct contrast *contrast,
			      GPtrArray **members)
{
	const struct usage_sums sampled = usage_of_all(*members);
	const struct likeness likeness = { contrast, extra_on_cpu(pool->tail, &sampled) -
							     (double)pool->tail->sample_cost };
	g_autoptr(GPtrArray) all = members_where(pool, may_have_feature, &likeness);
	const struct usage_sums usage = usage_of_all(all);

	if (all->len == (*members)->len ||
	    contrast->excess_ns < extra_on_cpu(pool->tail, &usage) * all->len * 2 / 3)
		return false;
	g_ptr_array_unref(*members);
	*members = g_steal_pointer(&all);
	return true;
}

/* A busy neighbour slows some code more than other code, but seldom this much. */
static bool is_beyond_noise(const struct pool *pool, const struct contrast *contrast,
			    const struct usage_sums *usage)
{
	const double slowdown = usage_duration(usage) / (double)MAX(pool->tail->median, 1);

	return !feature_takes_time(contrast->feature) || contrast->is_new || slowdown >= 2 ||
	       (slowdown >= 1.3 && contrast->odds_ratio >= 4);
}

static bool split_off_feature(struct pool *pool, const struct contrast *contrast)
{
	const struct span_feature *feature = contrast->feature;
	g_autoptr(GPtrArray) members = members_where(pool, shows_feature, contrast);
	const struct usage_sums usage = usage_of_all(members);
	struct cause *cause;
	bool is_estimate;

	if (members->len < MIN_SLOW || !is_beyond_noise(pool, contrast, &usage) ||
	    (feature_is_sampled(feature) && pool->part == PART_UNATTENDED))
		return false;

	is_estimate = feature_is_sampled(feature) && escapes_samples(pool, &usage) &&
		      add_the_unsampled(pool, contrast, &members);
	cause = split_off(pool, members, CAUSE_FEATURE, feature);
	cause->is_estimate = is_estimate;
	if (feature_is_sampled(feature) && is_mostly_faults(pool, cause))
		cause->kind = CAUSE_FAULTS;
	return true;
}

static bool split_off_best_feature(struct pool *pool)
{
	struct intern_set contrasts;
	bool found = false;

	contrasts_init(&contrasts, pool->tail, pool->rest);
	for (enum merit merit = 0; merit < MERIT_COUNT && !found; merit++) {
		const struct contrast *best = merit_best(&contrasts, pool->tail, merit);

		found = best && split_off_feature(pool, best);
	}
	intern_set_release(&contrasts);
	return found;
}

static bool waits_most_in(const struct pool *pool, const struct slow_instance *slow,
			  const void *feature)
{
	const struct span_feature *longest = NULL;
	double most = 0;

	array_for_each(const struct trait, trait, slow->traits) {
		const double extra =
			trait->presence.ns -
			trait->feature->normal.ns / (double)pool->tail->normal.instances;

		if (trait->feature->kind == FEATURE_WAIT && extra > most) {
			longest = trait->feature;
			most = extra;
		}
	}
	return longest == feature;
}

static int wait_compare(const void *left, const void *right)
{
	const struct contrast *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->excess_ns, a->excess_ns);
}

/* A wait is measured and not sampled, so it needs no test. */
static void split_off_waits(struct pool *pool)
{
	unsigned int tried = 0;
	struct intern_set contrasts;

	contrasts_init(&contrasts, pool->tail, pool->rest);
	g_ptr_array_sort(contrasts.all, wait_compare);
	pointers_for_each(const struct contrast, contrast, contrasts.all) {
		g_autoptr(GPtrArray) members = NULL;

		if (contrast->feature->kind != FEATURE_WAIT ||
		    contrast->slow.instances < MIN_SLOW || tried++ >= MAX_CAUSES_A_PART)
			continue;
		members = members_where(pool, waits_most_in, contrast->feature);
		if (members->len >= MIN_SLOW)
			split_off(pool, members, CAUSE_FEATURE, contrast->feature);
	}
	intern_set_release(&contrasts);
}

static void pool_explain(struct pool *pool)
{
	const bool is_working = part_is_work(pool->part);
	const bool has_baseline = pool->tail->normal.instances >= MIN_NORMAL;

	if (has_baseline && pool->part == PART_BLOCKED)
		split_off_waits(pool);
	if (has_baseline && is_working) {
		split_off_sampling(pool);
		split_off_counted_faults(pool);
	}
	if (has_baseline && (is_working || pool->part == PART_UNATTENDED))
		for (int i = 0; i < MAX_CAUSES_A_PART && split_off_best_feature(pool); i++)
			;

	if (!pool->rest->len)
		return;
	if (!has_baseline || pool->rest->len < MIN_SLOW)
		split_off(pool, pool->rest, CAUSE_TOO_FEW, NULL);
	else
		split_off(pool, pool->rest, is_working ? CAUSE_NONE : CAUSE_PART, NULL);
}

static void cause_free(void *cause)
{
	g_ptr_array_unref(((struct cause *)cause)->members);
	g_free(cause);
}

static int cause_compare(const void *left, const void *right, void *normal)
{
	const struct usage_sums *a = &(*(struct cause *const *)left)->usage;
	const struct usage_sums *b = &(*(struct cause *const *)right)->usage;

	return COMPARE(b->duration - usage_duration(normal) * (double)b->instances,
		       a->duration - usage_duration(normal) * (double)a->instances);
}

GPtrArray *causes_find(const struct tail *tail, const struct study *study)
{
	GPtrArray *causes = g_ptr_array_new_with_free_func(cause_free);

	for (enum time_part part = 0; part <= PART_COUNT; part++) {
		struct pool pool = { tail, study, part, g_ptr_array_new(), causes };

		pointers_for_each(struct slow_instance, slow, tail->slow)
			if (dominant_part(tail, &slow->usage) == part)
				g_ptr_array_add(pool.rest, slow);
		if (pool.rest->len)
			pool_explain(&pool);
		g_ptr_array_unref(pool.rest);
	}
	g_ptr_array_sort_with_data(causes, cause_compare, (void *)&tail->normal);
	return causes;
}
