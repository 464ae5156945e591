// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/slow/culprit.h"
#include "analysis/slow/significance.h"
#include "analysis/stats.h"
#include "base/array.h"

/* A culprit holds this much of an instance's extra time, and its work this much of its own time. */
#define MOST 0.5

/* One thread, process or source stands for a cause if it has this much of it. */
#define NEARLY 0.8

/* A thread that was preempted for the rest of the time is still named by what it ran. */
#define MIN_RUNNING 0.2

/* The chance that a coincidence is claimed where there is none, and the least baseline assumed. */
#define FALSE_COINCIDENCE 1e-3
#define MIN_BASELINE 0.02

/* /proc/stat counts steal time in ticks of this length. */
#define STEAL_TICK_NS (10.0 * NSEC_PER_MSEC)

/* A suspect's sums over some instances. */
struct vote {
	union {
		struct key key;
		const struct suspect *suspect;
	};
	double ns;
	unsigned int instances; /* those that it explains */
	double bursts;
	double explained_ns;
	double elsewhere_ns; /* the part of ns that is in the other instances */
};

static double share_of(const struct slow_instance *slow, const struct suspect *total,
		       enum aspect aspect)
{
	array_for_each(const struct share, share, slow->shares)
		if (share->suspect->total == total && share->suspect->aspect == aspect)
			return share->ns;
	return 0;
}

/* Returns the time of the instance that the share explains, or 0 if that is too little. */
static double explains(const struct split *split, const struct slow_instance *slow,
		       const struct share *share)
{
	const struct suspect *suspect = share->suspect, *total = suspect->total;
	const double needed = MOST * (slow->totals.duration - mean_duration(&split->normal));
	double all, part;

	if (suspect->aspect != ASPECT_TOTAL && suspect->aspect != ASPECT_FUNCTION &&
	    suspect->aspect != ASPECT_SPAN)
		return 0;
	all = share_of(slow, total, ASPECT_TOTAL);
	part = share->ns /
	       (suspect->aspect == ASPECT_FUNCTION ? share_of(slow, total, ASPECT_SAMPLED) : all);
	all -= total->normal_ns / (double)MAX(split->suspects.probes, 1);
	if (suspect->kind == BLAME_STEAL && all < STEAL_TICK_NS)
		return 0;
	/* Nothing but the work itself ties a coincident thread to the wait. */
	if (suspect->kind == BLAME_COINCIDENCE)
		return suspect != total && part * all >= needed ? part * all : 0;
	return all >= needed && part >= MOST ? part * all : 0;
}

static void votes_init(struct intern_set *votes, const struct split *split,
		       const GPtrArray *members)
{
	intern_set_init(votes, sizeof(struct vote), g_free);
	pointers_for_each(const struct slow_instance, slow, members) {
		if (!slow->shares)
			continue;
		array_for_each(const struct share, share, slow->shares) {
			struct vote *vote = intern_set_get(votes, KEY(share->suspect));
			const double ns = explains(split, slow, share);

			vote->ns += share->ns;
			vote->explained_ns += ns;
			vote->elsewhere_ns += ns > 0 ? 0 : share->ns;
			vote->instances += ns > 0;
			vote->bursts += ns > 0 ? slow->weight : 0;
		}
	}
}

static bool is_explained_by(const struct split *split, const struct slow_instance *slow,
			    const struct suspect *suspect)
{
	if (slow->shares)
		array_for_each(const struct share, share, slow->shares)
			if (share->suspect == suspect)
				return explains(split, slow, share) > 0;
	return false;
}

static GPtrArray *members_of(const struct split *split, const GPtrArray *members,
			     const struct suspect *suspect)
{
	const bool takes_unsampled =
		suspect->aspect == ASPECT_FUNCTION && suspect->kind != BLAME_COINCIDENCE;
	GPtrArray *found = g_ptr_array_new();

	pointers_for_each(struct slow_instance, slow, members)
		if (is_explained_by(split, slow, suspect) ||
		    (takes_unsampled && !share_of(slow, suspect->total, ASPECT_SAMPLED)))
			g_ptr_array_add(found, slow);
	return found;
}

/* Whoever had the CPU had it, however usual that is. */
static bool stands_out(const struct split *split, const struct suspect *suspect)
{
	return suspect->kind == BLAME_CPU || suspect_baseline(&split->suspects, suspect) <= MOST;
}

static bool is_coincidence(const struct split *split, const struct vote *vote,
			   const GPtrArray *members, unsigned int candidates)
{
	const double probes = (double)split->suspects.probes;
	const double usual = suspect_baseline(&split->suspects, vote->suspect);
	double bursts = 0;

	if (probes < MIN_NORMAL || vote->bursts < MIN_SLOW - 0.5 || usual > MOST)
		return false;
	pointers_for_each(const struct slow_instance, slow, members)
		bursts += slow->weight;
	return stats_neg_log_p(bursts, vote->bursts / bursts,
			       MAX(usual + (2 * sqrt(probes * usual) + 2) / probes, MIN_BASELINE)) >
	       log(candidates / FALSE_COINCIDENCE);
}

/* A measured cause comes before a coincidence, and a thread before mere waiting for a CPU. */
static int rank_of(const struct suspect *suspect)
{
	return suspect->kind == BLAME_COINCIDENCE ? 0 : suspect->comm ? 2 : 1;
}

static const struct suspect *choose_suspect(const struct split *split, const GPtrArray *members,
					    bool is_on_cpu)
{
	const struct vote *best = NULL;
	const struct suspect *chosen;
	unsigned int candidates = 0;
	struct intern_set votes;

	votes_init(&votes, split, members);
	pointers_for_each(const struct vote, vote, votes.all)
		candidates += vote->suspect->kind == BLAME_COINCIDENCE;
	pointers_for_each(const struct vote, vote, votes.all) {
		const struct suspect *suspect = vote->suspect;

		if (vote->instances < MIN(members->len, MIN_SLOW) ||
		    is_on_cpu != (suspect->kind == BLAME_STEAL))
			continue;
		/* Without --wakeups=all only some interrupts are seen, which must not split a cause. */
		if (suspect->kind == BLAME_SOURCE && vote->instances < NEARLY * members->len)
			continue;
		if (suspect->kind == BLAME_COINCIDENCE ?
			    !is_coincidence(split, vote, members, candidates) :
			    suspect != suspect->total)
			continue;
		if (!best || rank_of(suspect) > rank_of(best->suspect) ||
		    (rank_of(suspect) == rank_of(best->suspect) &&
		     vote->explained_ns > best->explained_ns))
			best = vote;
	}
	chosen = best ? best->suspect : NULL;
	intern_set_release(&votes);
	return chosen;
}

/* The program's own functions say more than the kernel's, libc's, or one without a name. */
static unsigned int innerness(const struct suspect *suspect)
{
	const struct function *function = suspect->aspect == ASPECT_FUNCTION ? suspect->what : NULL;
	const bool is_own = function && function->is_named && !function->in_kernel &&
			    !strstr(function->dso, "/libc.so") && *function->dso != '[';

	return suspect->depth + (is_own ? UINT16_MAX : 0);
}

/*
 * Returns the heaviest of one aspect of a suspect, or NULL; or if one inside that has most of its
 * time, the innermost such. With a split, it must stand out.
 */
static const struct vote *best_vote(const struct intern_set *votes, const struct suspect *total,
				    enum aspect aspect, const struct split *split)
{
	const struct vote *best = NULL;
	double most = 0;

	for (int round = 0; round < 2; round++) {
		pointers_for_each(const struct vote, vote, votes->all) {
			const struct suspect *suspect = vote->suspect;

			if (suspect->total != total || suspect->aspect != aspect ||
			    (split && !stands_out(split, suspect)))
				continue;
			if (round ? vote->ns >= MOST * most &&
					    innerness(suspect) > innerness(best->suspect) :
				    vote->ns > most) {
				best = vote;
				most = MAX(most, vote->ns);
			}
		}
		if (!best)
			break;
	}
	return best;
}

static double vote_ns(const struct vote *vote)
{
	return vote ? vote->ns : 0;
}

static const void *what_holds_most(const struct vote *vote, double whole)
{
	return vote && vote->ns >= MOST * whole ? vote->suspect->what : NULL;
}

/* Whether the work is what some of the instances waited for, and is nearly absent from the rest. */
static bool sets_apart(const struct split *split, const struct vote *work, const GPtrArray *members)
{
	return work->instances >= MIN_SLOW && work->instances + MIN_SLOW <= members->len &&
	       work->elsewhere_ns < work->ns / 10 && stands_out(split, work->suspect);
}

/* One thread may be in the way with two kinds of work, and those are two causes. */
static void narrow_by_work(const struct split *split, GPtrArray **members,
			   const struct suspect *total)
{
	const struct vote *best = NULL;
	struct intern_set votes;

	votes_init(&votes, split, *members);
	pointers_for_each(const struct vote, work, votes.all)
		if (work->suspect->total == total && sets_apart(split, work, *members) &&
		    (!best || work->explained_ns > best->explained_ns))
			best = work;
	if (best) {
		g_autoptr(GPtrArray) all = *members;

		*members = members_of(split, all, best->suspect);
	}
	intern_set_release(&votes);
}

static enum slice_state main_state(const struct intern_set *votes, const struct suspect *total,
				   double whole)
{
	double ns[SLICE_UNKNOWN + 1] = {};

	pointers_for_each(const struct vote, vote, votes->all)
		if (vote->suspect->total == total && vote->suspect->aspect == ASPECT_STATE)
			ns[GPOINTER_TO_UINT(vote->suspect->what)] = vote->ns;
	if (ns[SLICE_UNKNOWN] >= MOST * whole)
		return SLICE_UNKNOWN;
	if (ns[SLICE_BLOCKED] >= MOST * whole)
		return SLICE_BLOCKED;
	return ns[SLICE_RUNNING] >= MIN_RUNNING * whole ? SLICE_RUNNING : SLICE_PREEMPTED;
}

static void identify(struct culprit *culprit, const struct intern_set *votes,
		     const struct vote *thread, double whole)
{
	double in_process = 0;

	pointers_for_each(const struct vote, vote, votes->all)
		if (vote->suspect->total == thread->suspect->total &&
		    vote->suspect->aspect == ASPECT_THREAD &&
		    vote->suspect->pid == thread->suspect->pid)
			in_process += vote->ns;
	culprit->pid = in_process >= NEARLY * whole ? thread->suspect->pid : 0;
	culprit->tid = thread->ns >= NEARLY * whole ? GPOINTER_TO_UINT(thread->suspect->what) : 0;
}

static void describe_thread(struct culprit *culprit, const struct split *split,
			    const struct intern_set *votes, const struct suspect *total,
			    double whole)
{
	const struct vote *thread = best_vote(votes, total, ASPECT_THREAD, NULL);
	const struct vote *any_span = best_vote(votes, total, ASPECT_SPAN, NULL);

	identify(culprit, votes, thread, whole);
	culprit->state = main_state(votes, total, whole);
	if (culprit->state == SLICE_BLOCKED) {
		culprit->site = what_holds_most(best_vote(votes, total, ASPECT_SITE, NULL), whole);
		culprit->source = GPOINTER_TO_UINT(
			what_holds_most(best_vote(votes, total, ASPECT_SOURCE, NULL), whole));
	} else if (culprit->state == SLICE_RUNNING || total->kind == BLAME_COINCIDENCE) {
		culprit->function =
			what_holds_most(best_vote(votes, total, ASPECT_FUNCTION, split),
					vote_ns(best_vote(votes, total, ASPECT_SAMPLED, NULL)));
		culprit->span = what_holds_most(best_vote(votes, total, ASPECT_SPAN, split), whole);
		culprit->is_usual =
			!culprit->function && !culprit->span && !stands_out(split, thread->suspect);
	}
	if (!culprit->is_usual && !culprit->span)
		culprit->span = what_holds_most(any_span, whole);
}

GPtrArray *culprit_find(struct culprit *culprit, const struct split *split,
			const GPtrArray *members, bool is_on_cpu)
{
	const struct suspect *suspect = choose_suspect(split, members, is_on_cpu);
	struct intern_set votes;
	GPtrArray *found;
	double whole;

	if (!suspect)
		return NULL;
	found = members_of(split, members, suspect);
	if (suspect->comm && suspect == suspect->total)
		narrow_by_work(split, &found, suspect);

	votes_init(&votes, split, found);
	whole = vote_ns(best_vote(&votes, suspect->total, ASPECT_TOTAL, NULL));
	*culprit = (struct culprit){ suspect->kind, whole / found->len, suspect->source,
				     .comm = suspect->comm };
	if (suspect->comm)
		describe_thread(culprit, split, &votes, suspect->total, whole);
	intern_set_release(&votes);
	return found;
}
