// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/slow/culprit.h"
#include "analysis/slow/extremes.h"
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

/* Fewer samples than this do not show that an instance lacks a function. */
#define FEW_SAMPLES 3

/* Enough to go by the state, the wait, the span, the statement and the function in turn. */
#define MAX_NARROWINGS 8

/* Waits that are this many times shorter than the long ones may be another matter. */
#define SHORT_FACTOR 10

#define STATE_KEY(state) GUINT_TO_POINTER(state)

/* A suspect's sums over some instances. */
struct vote {
	union {
		struct key key;
		const struct suspect *suspect;
	};
	double ns;
	double weight; /* the same, with each instance as long as any other */
	unsigned int instances; /* those that it explains */
	double bursts;
	double explained_ns;
	double elsewhere_ns; /* the part of ns that is in the other instances */
};

static double share_of(const struct slow_instance *slow, const struct suspect *total,
		       enum aspect aspect, const void *what)
{
	array_for_each(const struct share, share, slow->shares)
		if (share->suspect->total == total && share->suspect->aspect == aspect &&
		    share->suspect->what == what)
			return share->ns;
	return 0;
}

static double asleep_ns(const struct slow_instance *slow, const struct suspect *total)
{
	return share_of(slow, total, ASPECT_STATE, STATE_KEY(SLICE_BLOCKED)) +
	       share_of(slow, total, ASPECT_STATE, STATE_KEY(SLICE_IDLE));
}

/* Whether the aspect may tell one cause from another. */
static bool is_work(const struct suspect *suspect)
{
	if (suspect->aspect >= ASPECT_ROLE)
		return suspect->is_statement &&
		       (suspect->kind == BLAME_WAKER || suspect->kind == BLAME_QUEUE);
	if (suspect->aspect == ASPECT_STATE)
		return suspect->what == STATE_KEY(SLICE_BLOCKED) ||
		       suspect->what == STATE_KEY(SLICE_IDLE);
	return suspect->aspect != ASPECT_SAMPLED && suspect->aspect != ASPECT_THREAD;
}

/* What functions are a share of. Samples may miss most of the running time, as in the kernel. */
static double profiled(double sampled, double running)
{
	return MAX(sampled, NEARLY * running);
}

/* Returns the time of the instance that the share explains, or 0 if that is too little. */
static double explains(const struct split *split, const struct slow_instance *slow,
		       const struct share *share)
{
	const struct suspect *suspect = share->suspect, *total = suspect->total;
	const bool is_preempted = slow->state == STATE_PREEMPTED;
	/* Preemption that only came on top of the cause is nobody's share of it. */
	const double aside = is_preempted ? 0 : slow->totals.state_ns[STATE_PREEMPTED];
	const double needed =
		MOST * MAX(slow->totals.duration - aside - mean_duration(&split->normal), 1);
	double all, part;

	if (!is_work(suspect))
		return 0;
	all = share_of(slow, total, ASPECT_TOTAL, NULL);
	part = share->ns / all;
	if (suspect->aspect == ASPECT_FUNCTION)
		part = asleep_ns(slow, total) >= MOST * all ?
			       0 :
			       share->ns / profiled(share_of(slow, total, ASPECT_SAMPLED, NULL),
						    share_of(slow, total, ASPECT_STATE,
							     STATE_KEY(SLICE_RUNNING)));
	if (!is_preempted && (total->kind == BLAME_CPU || total->kind == BLAME_QUOTA))
		all = MIN(all, slow->totals.runqueue_ns);
	all -= total->normal_ns / (double)MAX(split->suspects.probes, 1);
	/* Nothing but the work itself ties a coincident thread to the wait. */
	if (suspect->kind == BLAME_COINCIDENCE)
		return suspect != total && part >= MOST && part * all >= needed ? part * all : 0;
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
			vote->weight += share->ns / slow->totals.duration;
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

/* Whether the thread ran too briefly in this instance for its samples to show a function. */
static bool lacks_samples(const struct split *split, const struct slow_instance *slow,
			  const struct suspect *total)
{
	return share_of(slow, total, ASPECT_STATE, STATE_KEY(SLICE_RUNNING)) <
		       FEW_SAMPLES * split->suspects.ns_per_sample &&
	       asleep_ns(slow, total) < MOST * share_of(slow, total, ASPECT_TOTAL, NULL);
}

static GPtrArray *members_of(const struct split *split, const GPtrArray *members,
			     const struct suspect *suspect)
{
	const bool takes_unsampled =
		suspect->aspect == ASPECT_FUNCTION && suspect->kind != BLAME_COINCIDENCE;
	GPtrArray *found = g_ptr_array_new();

	pointers_for_each(struct slow_instance, slow, members)
		if (is_explained_by(split, slow, suspect) ||
		    (takes_unsampled && lacks_samples(split, slow, suspect->total)))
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
	const double probes = (double)split->suspects.baseline->probes;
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

/*
 * A thread that happened to be busy during a few waits for I/O looks like a queue. So the work must
 * be a job, in a span; or the thread must explain most of the instances.
 */
static bool is_queue(const struct intern_set *votes, const struct vote *vote,
		     const GPtrArray *members)
{
	pointers_for_each(const struct vote, work, votes->all)
		if (work->suspect->total == vote->suspect && work->suspect->aspect == ASPECT_SPAN &&
		    work->instances >= MOST * vote->instances)
			return true;
	return vote->instances >= MOST * members->len;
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
		candidates += vote->suspect->kind == BLAME_COINCIDENCE &&
			      vote->suspect->aspect < ASPECT_ROLE;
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
		if (suspect->kind == BLAME_QUEUE && !is_queue(&votes, vote, members))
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
			if (round ? vote->weight >= MOST * most &&
					    innerness(suspect) > innerness(best->suspect) :
				    vote->weight > most) {
				best = vote;
				most = MAX(most, vote->weight);
			}
		}
		if (!best)
			break;
	}
	return best;
}

static double vote_weight(const struct vote *vote)
{
	return vote ? vote->weight : 0;
}

static const void *what_holds_most(const struct vote *vote, double whole)
{
	return vote && vote->weight >= MOST * whole ? vote->suspect->what : NULL;
}

/* Whether the work is what some of the instances waited for, and is nearly absent from the rest. */
static bool sets_apart(const struct split *split, const struct vote *work, const GPtrArray *members)
{
	return work->instances >= MIN_SLOW && work->instances < members->len &&
	       work->elsewhere_ns < work->ns / 10 && stands_out(split, work->suspect);
}

/* Threads with one name may be in the way with several kinds of work, and each is a cause. */
static bool narrow_by_work(const struct split *split, GPtrArray **members,
			   const struct suspect *total)
{
	g_autoptr(GPtrArray) all = *members;
	struct intern_set votes;

	*members = g_ptr_array_ref(all);
	votes_init(&votes, split, all);
	pointers_for_each(const struct vote, work, votes.all) {
		g_autoptr(GPtrArray) some =
			work->suspect->total == total && sets_apart(split, work, all) ?
				members_of(split, all, work->suspect) :
				NULL;

		if (some && some->len < all->len &&
		    (*members == all || some->len > (*members)->len)) {
			g_ptr_array_unref(*members);
			*members = g_steal_pointer(&some);
		}
	}
	intern_set_release(&votes);
	return *members != all;
}

static double state_weight(const struct intern_set *votes, const struct suspect *total,
			   enum slice_state state)
{
	pointers_for_each(const struct vote, vote, votes->all)
		if (vote->suspect->total == total && vote->suspect->aspect == ASPECT_STATE &&
		    vote->suspect->what == STATE_KEY(state))
			return vote->weight;
	return 0;
}

static enum slice_state main_state(const struct intern_set *votes, const struct suspect *total,
				   double whole)
{
	const double blocked = state_weight(votes, total, SLICE_BLOCKED);
	const double idle = state_weight(votes, total, SLICE_IDLE);
	const double runnable = state_weight(votes, total, SLICE_WOKEN) +
				state_weight(votes, total, SLICE_PREEMPTED);

	if (state_weight(votes, total, SLICE_UNKNOWN) >= MOST * whole)
		return SLICE_UNKNOWN;
	if (blocked + idle < MOST * whole &&
	    state_weight(votes, total, SLICE_RUNNING) >= MIN_RUNNING * whole)
		return SLICE_RUNNING;
	if (blocked + idle <= runnable)
		return SLICE_PREEMPTED;
	return idle > blocked ? SLICE_IDLE : SLICE_BLOCKED;
}

static void identify(struct culprit *culprit, const struct intern_set *votes,
		     const struct vote *thread, double whole)
{
	double in_process = 0;

	pointers_for_each(const struct vote, vote, votes->all)
		if (vote->suspect->total == thread->suspect->total &&
		    vote->suspect->aspect == ASPECT_THREAD &&
		    vote->suspect->pid == thread->suspect->pid)
			in_process += vote->weight;
	culprit->top_pid = thread->suspect->pid;
	culprit->top_tid = GPOINTER_TO_UINT(thread->suspect->what);
	culprit->pid = in_process >= NEARLY * whole ? culprit->top_pid : 0;
	culprit->tid = thread->weight >= NEARLY * whole ? culprit->top_tid : 0;
}

static struct label label_of(const struct vote *vote)
{
	return ((const struct label_chain *)vote->suspect->what)->label;
}

/* Returns the kind's own label, unless one text has nearly all its time. */
static struct label text_or_kind(const struct intern_set *votes, const struct vote *kind,
				 enum span_role role)
{
	pointers_for_each(const struct vote, text, votes->all)
		if (text->suspect->total == kind->suspect->total &&
		    text->suspect->aspect == ASPECT_LABEL + role &&
		    label_of(text).key == label_of(kind).key &&
		    text->weight >= NEARLY * kind->weight)
			return label_of(text);
	return label_of(kind);
}

static void find_labels(struct culprit_span *span, const struct intern_set *votes,
			const struct vote *total, enum span_role role)
{
	pointers_for_each(const struct vote, kind, votes->all)
		if (kind->suspect->total == total->suspect &&
		    kind->suspect->aspect == ASPECT_LABEL_KIND + role &&
		    kind->weight > MOST * total->weight && span->label_count < MAX_CHAIN_LABELS)
			span->labels[span->label_count++] = text_or_kind(votes, kind, role);
}

static void describe_spans(struct culprit *culprit, const struct intern_set *votes,
			   const struct vote *total)
{
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++) {
		struct culprit_span *span = &culprit->spans[role];
		const enum aspect aspect = role == SPAN_DURING ? ASPECT_SPAN : ASPECT_ROLE + role;

		span->name = span->name ?:
				     what_holds_most(best_vote(votes, total->suspect, aspect, NULL),
						     total->weight);
		if (span->name)
			find_labels(span, votes, total, role);
	}
}

static bool has_unusual_statement(const struct split *split, const struct intern_set *votes,
				  const struct vote *total)
{
	pointers_for_each(const struct vote, vote, votes->all)
		if (vote->suspect->total == total->suspect && vote->suspect->is_statement &&
		    vote->weight > MOST * total->weight && stands_out(split, vote->suspect))
			return true;
	return false;
}

static void describe_thread(struct culprit *culprit, const struct split *split,
			    const struct intern_set *votes, const struct vote *all)
{
	const struct suspect *total = all->suspect;
	const struct vote *thread = best_vote(votes, total, ASPECT_THREAD, NULL);
	const struct name **span = &culprit->spans[SPAN_DURING].name;
	const double whole = all->weight;

	identify(culprit, votes, thread, whole);
	culprit->state = main_state(votes, total, whole);
	if (culprit->state == SLICE_BLOCKED || culprit->state == SLICE_IDLE) {
		culprit->site = what_holds_most(best_vote(votes, total, ASPECT_SITE, NULL), whole);
		culprit->source = GPOINTER_TO_UINT(
			what_holds_most(best_vote(votes, total, ASPECT_SOURCE, NULL), whole));
	} else if (culprit->state == SLICE_RUNNING || total->kind == BLAME_COINCIDENCE) {
		culprit->function = what_holds_most(
			best_vote(votes, total, ASPECT_FUNCTION, split),
			profiled(vote_weight(best_vote(votes, total, ASPECT_SAMPLED, NULL)),
				 state_weight(votes, total, SLICE_RUNNING)));
		*span = what_holds_most(best_vote(votes, total, ASPECT_SPAN, split), whole);
		culprit->is_usual = !culprit->function && !*span &&
				    !stands_out(split, thread->suspect) &&
				    !has_unusual_statement(split, votes, all);
	}
	if (!culprit->is_usual && (culprit->function || *span || total->kind != BLAME_COINCIDENCE))
		describe_spans(culprit, votes, all);
}

static struct culprit describe(const struct split *split, const GPtrArray *members,
			       const struct suspect *suspect)
{
	const struct vote *total;
	struct intern_set votes;
	struct culprit culprit;

	votes_init(&votes, split, members);
	total = intern_set_find(&votes, KEY(suspect->total));
	culprit = (struct culprit){ suspect->kind, total->ns / members->len, suspect->source,
				    .comm = suspect->comm };
	if (suspect->comm)
		describe_thread(&culprit, split, &votes, total);
	intern_set_release(&votes);
	return culprit;
}

static bool says_more(const struct culprit *some, const struct culprit *all)
{
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++)
		if (some->spans[role].label_count > all->spans[role].label_count)
			return true;
	return some->state != all->state || (some->pid && some->pid != all->pid) ||
	       (some->function && some->function != all->function) ||
	       (some->site && some->site != all->site);
}

/* Each instance has one vote, so everyday contention could outvote the few waits that matter. */
static bool narrow_by_length(const struct split *split, GPtrArray **members,
			     const struct suspect *total)
{
	g_autoptr(GPtrArray) long_ones = extremes_without_short(*members, SHORT_FACTOR);
	struct culprit some, all;

	if (total->kind != BLAME_WAKER || long_ones->len == (*members)->len)
		return false;
	some = describe(split, long_ones, total);
	all = describe(split, *members, total);
	if (!says_more(&some, &all))
		return false;
	g_ptr_array_unref(*members);
	*members = g_steal_pointer(&long_ones);
	return true;
}

GPtrArray *culprit_find(struct culprit *culprit, const struct split *split,
			const GPtrArray *members, enum thread_state state)
{
	g_autoptr(GPtrArray) found = NULL;
	const struct suspect *suspect;
	struct culprit result;

	pointers_for_each(struct slow_instance, slow, members)
		slow->state = state;
	suspect = choose_suspect(split, members, state == STATE_ON_CPU);
	if (!suspect)
		return NULL;
	found = members_of(split, members, suspect);
	for (int i = 0; i < MAX_NARROWINGS && suspect->comm && suspect == suspect->total; i++)
		if (!narrow_by_work(split, &found, suspect) &&
		    !narrow_by_length(split, &found, suspect))
			break;

	result = describe(split, found, suspect);
	if (result.kind == BLAME_COINCIDENCE && !result.function && !result.spans[SPAN_DURING].name)
		return NULL;
	*culprit = result;
	return g_steal_pointer(&found);
}
