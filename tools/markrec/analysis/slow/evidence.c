// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/slow/evidence.h"
#include "base/array.h"

/* A row must hold this share of the extra time. */
#define MIN_SHARE 0.05

#define MIN_CLUE_SAMPLES 2.5
#define ROWS_A_KIND 5
#define SAME_SHAPE 0.15
#define NEARLY_ALL 0.9

/* Samples may stand for this much more time than there was, by chance. */
#define SAMPLING_SLACK 1.25

struct explainer {
	struct explanation *out;
	const struct cause *cause;
	const struct split *split;
	const struct trace *trace;
	double sample_scale; /* below 1 if the samples stand for more time than there was */
	GHashTable *leaders; /* the features that the cause names */
	GHashTable *mere_callers; /* functions that are in the stacks only for their callees */
};

static double extra_of(const struct evidence *evidence)
{
	return evidence->slow - evidence->normal;
}

static bool is_material(const struct explainer *explainer, const struct evidence *evidence)
{
	const bool is_sampled = evidence->feature && feature_is_sampled(evidence->feature);

	return extra_of(evidence) >= MIN_SHARE * (is_sampled ?
							  MAX(explainer->out->own_extra_ns, 0) :
							  explainer->out->extra_ns);
}

static bool leads(const struct explainer *explainer, const struct span_feature *feature)
{
	return explainer->cause->kind == CAUSE_FAULTS ?
		       feature->kind == FEATURE_FAULTS :
		       g_hash_table_contains(explainer->leaders, feature);
}

static void find_leaders(const struct explainer *explainer)
{
	const struct cause *cause = explainer->cause;

	g_hash_table_add(explainer->leaders, (void *)cause->feature);
	for (unsigned int i = 0; i < cause->part_count; i++)
		g_hash_table_add(explainer->leaders, (void *)cause->parts[i]);
	if (cause->value_count)
		pointers_for_each(const struct slow_instance, slow, cause->members)
			g_hash_table_add(explainer->leaders, (void *)slow->cause_feature);
}

/* Whether nearly all the sampled instances outside the group run under the function too. */
static bool is_above_every_instance(const struct explainer *explainer,
				    const struct feature_test *test, uint64_t sampled_members)
{
	const uint64_t others = explainer->split->sampled - sampled_members;

	return others >= MIN_SLOW &&
	       (double)(test->feature->seen - test->slow.instances) >= NEARLY_ALL * (double)others;
}

static void add_callers_with_same_time(const struct explainer *explainer,
				       const struct intern_set *tests,
				       const struct feature_test *callee)
{
	for (const struct stack *frame = callee->feature->frame->caller; frame;
	     frame = frame->caller) {
		const struct span_feature *feature =
			features_find_function(&explainer->split->features, frame->function);
		const struct feature_test *caller = intern_set_find(tests, KEY(feature));

		if (caller && caller != callee && callee->slow.ns >= NEARLY_ALL * caller->slow.ns)
			g_hash_table_add(explainer->mere_callers, (void *)feature);
	}
}

/*
 * Short normal instances have hardly any samples, so even main() seems new. Of a chain of callers
 * with the same time, only the innermost then says anything.
 */
static void find_mere_callers(const struct explainer *explainer, const struct intern_set *tests)
{
	const double min_ns = MIN_SHARE * explainer->cause->totals.sampled_ns;
	uint64_t sampled_members = 0;

	pointers_for_each(const struct slow_instance, slow, explainer->cause->members)
		sampled_members += slow->totals.samples > 0;
	pointers_for_each(const struct feature_test, test, tests->all) {
		const struct span_feature *feature = test->feature;

		if (!feature->function || feature->function->in_kernel || test->slow.ns < min_ns ||
		    !lacks_baseline(explainer->split, feature))
			continue;
		if (is_above_every_instance(explainer, test, sampled_members))
			g_hash_table_add(explainer->mere_callers, (void *)feature);
		add_callers_with_same_time(explainer, tests, test);
	}
}

/* Functions are not ranked on a few samples, since chance would then read as a finding. */
static bool ranks_functions(const struct explainer *explainer)
{
	const struct cause *cause = explainer->cause;

	if (cause->kind == CAUSE_FEATURE || cause->kind == CAUSE_FAULTS)
		return true;
	return cause->kind != CAUSE_SAMPLING && cause->state != STATE_PREEMPTED &&
	       cause->totals.samples >= MIN_SAMPLES && !explainer->out->is_same_code;
}

/* Whether the samples cover the extra time, and their profile is close to the normal one. */
static bool has_normal_profile(const struct explainer *explainer, const struct intern_set *tests)
{
	const struct totals *slow = &explainer->cause->totals, *normal = &explainer->split->normal;
	double moved = 0;

	if (explainer->cause->kind != CAUSE_NONE || slow->samples < MIN_SAMPLES ||
	    normal->sampled_ns <= 0 || explainer->out->hidden.reason ||
	    mean_sampled_ns(slow) * explainer->sample_scale - mean_sampled_ns(normal) <
		    explainer->out->own_extra_ns / 2)
		return false;

	pointers_for_each(const struct feature_test, test, tests->all)
		moved += fmax(test->slow.self_ns / slow->sampled_ns -
				      test->feature->normal.self_ns / normal->sampled_ns,
			      0);
	return moved <= SAME_SHAPE;
}

/*
 * A stripped program still has names for its exported functions. Those that only the slow instances
 * ran tell what the unnamed code is part of, however little time they take.
 */
static bool is_clue(const struct explainer *explainer, const struct feature_test *test)
{
	const struct cause *cause = explainer->cause;
	const struct hidden_code hidden = explainer->out->hidden;
	const struct function *function = test->feature->function;

	return hidden.reason == HIDDEN_NO_SYMBOLS && function && function->is_named &&
	       !strcmp(function->dso, hidden.function->dso) && !test->feature->normal.instances &&
	       2 * test->slow.instances >= cause->members->len && feature_test_is_leaf(test) &&
	       test->slow.ns >= MIN_CLUE_SAMPLES * explainer->trace->prescan.ns_per_sample;
}

static bool is_worth_a_row(const struct explainer *explainer, const struct feature_test *test,
			   const struct evidence *evidence)
{
	const struct span_feature *feature = test->feature;
	const struct cause *cause = explainer->cause;

	if (evidence->leads || evidence->is_clue || feature == cause->feature)
		return true;
	if (cause->kind == CAUSE_SAMPLING)
		return false;
	if (!feature_takes_time(feature))
		return test->is_significant && 2 * test->slow.instances >= cause->members->len;
	if (!is_material(explainer, evidence) ||
	    (cause->state == STATE_PREEMPTED && feature->kind != FEATURE_WAIT))
		return false;
	/* Every sample is under main(), so a caller gets a row only if it is significant. */
	return !feature_is_sampled(feature) ||
	       (ranks_functions(explainer) &&
		(feature_test_is_leaf(test) ||
		 (test->is_significant &&
		  !g_hash_table_contains(explainer->mere_callers, feature))));
}

static void add_feature(const struct explainer *explainer, const struct feature_test *test)
{
	const struct span_feature *feature = test->feature;
	const double normals = (double)MAX(explainer->split->normal.instances, 1);
	struct evidence evidence = {
		.kind = EVIDENCE_FEATURE,
		.function = feature->function,
		.unit = feature_takes_time(feature) ? UNIT_NS : UNIT_NONE,
		.leads = leads(explainer, feature),
		.is_clue = is_clue(explainer, test),
		.slow = test->slow.ns / explainer->cause->members->len *
			(feature_is_sampled(feature) ? explainer->sample_scale : 1),
		.normal = feature->normal.ns / normals,
		.feature = feature,
		.touched = test->slow.instances,
		.normal_touched = (double)feature->normal.instances / normals,
	};

	if (is_worth_a_row(explainer, test, &evidence))
		g_array_append_val(explainer->out->evidence, evidence);
}

static void add_time(const struct explainer *explainer, struct evidence evidence, double slow,
		     double normal)
{
	evidence.unit = UNIT_NS;
	evidence.slow = slow;
	evidence.normal = normal;
	if (evidence.leads || is_material(explainer, &evidence))
		g_array_append_val(explainer->out->evidence, evidence);
}

/* Off-CPU time is measured. On-CPU time is explained only as far as samples cover it. */
static void account_for_time(const struct explainer *explainer)
{
	const struct cause *cause = explainer->cause;
	const struct totals *slow = &cause->totals, *normal = &explainer->split->normal;
	const double sampled = mean_sampled_ns(slow) * explainer->sample_scale;
	struct explanation *out = explainer->out;

	out->unexplained_ns = out->extra_ns;
	for (enum thread_state state = STATE_BLOCKED;
	     cause->state != STATE_COUNT && state < STATE_COUNT; state++) {
		const bool is_lead = state == cause->state && !cause->feature;

		out->unexplained_ns -= mean_state_ns(slow, state) - mean_state_ns(normal, state);
		if (state != STATE_BLOCKED || !cause->feature ||
		    cause->feature->kind != FEATURE_WAIT)
			add_time(explainer,
				 (struct evidence){ EVIDENCE_STATE, state, .leads = is_lead },
				 mean_state_ns(slow, state), mean_state_ns(normal, state));
	}

	if (cause->kind == CAUSE_SAMPLING) {
		add_time(explainer, (struct evidence){ EVIDENCE_SAMPLING, .leads = true },
			 mean_on_cpu(slow), mean_on_cpu(normal));
		out->unexplained_ns -= mean_on_cpu(slow) - mean_on_cpu(normal);
	} else if (out->is_same_code || (ranks_functions(explainer) && slow->samples)) {
		out->unexplained_ns -= sampled - mean_sampled_ns(normal);
	}
	if (out->is_same_code)
		add_time(explainer, (struct evidence){ EVIDENCE_SAME_CODE, .leads = true }, sampled,
			 mean_sampled_ns(normal));
}

static void add_counters(const struct explainer *explainer)
{
	const struct totals *slow = &explainer->cause->totals, *normal = &explainer->split->normal;
	const struct event_roles *events = &explainer->trace->events;

	for (unsigned int i = 0; i < events->counter_count; i++) {
		const struct event *event = events->counters[i];
		const struct evidence evidence = {
			.kind = EVIDENCE_COUNTER,
			.counter = event,
			.unit = UNIT_COUNT,
			.is_counted =
				slow->counted && normal->counted && attr_can_count(&event->attr),
			.leads = explainer->cause->kind == CAUSE_FAULTS &&
				 attr_counts_faults(&event->attr),
			.slow = mean_count(slow, i),
			.normal = mean_count(normal, i),
		};

		g_array_append_val(explainer->out->evidence, evidence);
	}
}

static int evidence_compare(const void *left, const void *right)
{
	static const int order[] = { [UNIT_NS] = 0, [UNIT_NONE] = 1, [UNIT_COUNT] = 2 };
	const struct evidence *a = left, *b = right;

	if (a->leads != b->leads)
		return COMPARE(b->leads, a->leads);
	if (a->unit != b->unit)
		return COMPARE(order[a->unit], order[b->unit]);
	if (a->unit == UNIT_NS)
		return COMPARE(extra_of(b), extra_of(a));
	return COMPARE(b->touched, a->touched);
}

/* A fault's stack is ten kernel frames with the same time, which would crowd out the program's. */
static void limit_rows(GArray *rows)
{
	unsigned int seen[FEATURE_KIND_COUNT] = {}, kept = 0, in_kernel = 0;

	array_for_each(struct evidence, row, rows) {
		const bool is_in_kernel = row->function && row->function->in_kernel;

		if (!row->feature || row->leads ||
		    (is_in_kernel ? ++in_kernel <= 2 : ++seen[row->feature->kind] <= ROWS_A_KIND))
			*array_at(struct evidence, rows, kept++) = *row;
	}
	g_array_set_size(rows, kept);
}

static struct hidden_code find_hidden_code(const struct cause *cause,
					   const struct intern_set *tests)
{
	if (cause->kind == CAUSE_FEATURE && cause->feature->function)
		return hidden_code_of(cause->feature->function);
	if ((cause->kind != CAUSE_NONE && cause->kind != CAUSE_TOO_FEW) ||
	    !state_is_work(cause->state) || cause->totals.samples < MIN_CAUSE_SAMPLES)
		return (struct hidden_code){};
	return hidden_code_find(tests, SAME_SHAPE * cause->totals.sampled_ns);
}

void explanation_init(struct explanation *explanation, const struct cause *cause,
		      const struct split *split, const struct trace *trace)
{
	const double on_cpu = mean_on_cpu(&cause->totals),
		     sampled = mean_sampled_ns(&cause->totals);
	g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) mere_callers = g_hash_table_new(NULL, NULL);
	const struct explainer explainer = {
		explanation,
		cause,
		split,
		trace,
		sampled > SAMPLING_SLACK * on_cpu ? on_cpu / sampled : 1,
		leaders,
		mere_callers
	};
	struct intern_set tests;

	*explanation = (struct explanation){
		.evidence = array_of(struct evidence),
		.extra_ns = mean_duration(&cause->totals) - mean_duration(&split->normal),
		.own_extra_ns = split_own_extra_ns(split, &cause->totals),
	};
	feature_tests_init(&tests, split, cause->members);
	find_leaders(&explainer);
	find_mere_callers(&explainer, &tests);
	explanation->hidden = find_hidden_code(cause, &tests);
	explanation->is_same_code = has_normal_profile(&explainer, &tests);
	pointers_for_each(const struct feature_test, test, tests.all)
		add_feature(&explainer, test);
	intern_set_release(&tests);

	account_for_time(&explainer);
	add_counters(&explainer);
	g_array_sort(explanation->evidence, evidence_compare);
	limit_rows(explanation->evidence);
}

void explanation_release(struct explanation *explanation)
{
	g_array_unref(explanation->evidence);
}
