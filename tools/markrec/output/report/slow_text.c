// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/culprit_text.h"
#include "output/report/label_text.h"
#include "output/report/slow_advice.h"
#include "output/report/slow_text.h"
#include "output/units.h"

/* A threshold within this many samples' costs of the median may pick instances by sampling alone. */
#define NEAR_COSTS 3
#define MIN_TAIL_RATIO 1.3

#define CLUES_NAMED 3

static const char *const state_texts[STATE_COUNT + 1] = {
	[STATE_ON_CPU] = "on the CPU",
	[STATE_BLOCKED] = "blocked",
	[STATE_PREEMPTED] = "preempted by other tasks",
	[STATE_UNATTENDED] = "no thread worked on them, as in a queue or during I/O",
	[STATE_COUNT] = "slower",
};

static const char *const state_names[STATE_COUNT] = { "on-CPU", "blocked", "preempted",
						      "unattended" };

static char *describe_label(const struct span_feature *feature, size_t width)
{
	GString *text = g_string_new(NULL);

	append_label(text, (struct label){ feature->where, feature->what }, width);
	return g_string_free(text, FALSE);
}

char *feature_describe(const struct span_feature *feature, size_t width)
{
	const struct name *what = feature->what, *key = feature->where;
	uint64_t lowest;

	switch (feature->kind) {
	case FEATURE_FUNCTION:
		return g_strdup(feature->function->label->text);
	case FEATURE_WAIT:
		return site_text(feature->what, feature->where);
	case FEATURE_KERNEL:
		return g_strdup("all of the kernel");
	case FEATURE_FAULTS:
		return g_strdup("page faults");
	case FEATURE_INTERRUPTS:
		return g_strdup("interrupts");
	case FEATURE_LABEL:
	case FEATURE_LABEL_KIND:
		return describe_label(feature, width);
	case FEATURE_MAGNITUDE:
		lowest = UINT64_C(1) << (GPOINTER_TO_INT(what) - 1);
		return g_strdup_printf("%s=%" PRIu64 "..%" PRIu64, key->text, lowest,
				       lowest + (lowest - 1));
	default:
		return g_strdup(what->text);
	}
}

const char *evidence_kind_name(const struct evidence *evidence)
{
	if (evidence->feature)
		return feature_kinds[evidence->feature->kind].name;
	return evidence->kind == EVIDENCE_COUNTER ? "counter" : "time";
}

char *evidence_name(const struct evidence *evidence, size_t width)
{
	switch (evidence->kind) {
	case EVIDENCE_FEATURE:
		return feature_describe(evidence->feature, width);
	case EVIDENCE_STATE:
		return g_strdup(state_names[evidence->state]);
	case EVIDENCE_SAMPLING:
		return g_strdup("taking the samples");
	case EVIDENCE_SAME_CODE:
		return g_strdup("the same code, more of it");
	default:
		return g_strdup(evidence->counter->name);
	}
}

const char *cause_kind_name(const struct cause *cause)
{
	static const char *const names[] = {
		[CAUSE_NONE] = "none",
		[CAUSE_TOO_FEW] = "too_few",
		[CAUSE_SAMPLING] = "sampling",
		[CAUSE_FAULTS] = "faults",
	};

	if (cause->kind == CAUSE_FEATURE)
		return feature_kinds[cause->feature->kind].name;
	return cause->kind == CAUSE_STATE ? state_names[cause->state] : names[cause->kind];
}

char *cause_name(const struct cause *cause)
{
	if (cause->kind == CAUSE_FAULTS)
		return g_strdup("page faults");
	if (cause->value_count)
		return g_strdup_printf(
			"%s: %s of %s %s", ((const struct name *)cause->feature->where)->text,
			units_count(cause->value_count).text, units_count(cause->values_seen).text,
			cause->feature->kind == FEATURE_LABEL ? "values" : "ranges");
	return cause->feature ? feature_describe(cause->feature, 0) : NULL;
}

/* The first user-space evidence of a kind that covers half the extra time or all members. */
static const struct span_feature *main_evidence(const struct cause *cause,
						const struct explanation *explanation,
						enum feature_kind kind)
{
	array_for_each(const struct evidence, row, explanation->evidence) {
		if (!row->feature || row->feature->kind != kind ||
		    (row->function && row->function->in_kernel))
			continue;
		if (row->unit == UNIT_NS ?
			    row->slow - row->normal >= explanation->own_extra_ns / 2 :
			    row->touched == cause->members->len)
			return row->feature;
	}
	return NULL;
}

/* Returns the label or the kind of label that leads, or else one that all the members have. */
static const struct span_feature *main_label(const struct cause *cause,
					     const struct explanation *explanation)
{
	if (cause->kind != CAUSE_FAULTS && !feature_takes_time(cause->feature))
		return cause->feature;
	return main_evidence(cause, explanation, FEATURE_LABEL) ?:
		       main_evidence(cause, explanation, FEATURE_LABEL_KIND);
}

const struct name *cause_example(const struct cause *cause, const struct span_feature *kind)
{
	const struct name *example = NULL;
	double longest = 0;

	if (!kind || kind->kind != FEATURE_LABEL_KIND)
		return NULL;
	pointers_for_each(const struct slow_instance, slow, cause->members) {
		const struct name *text = slow->totals.duration > longest ?
						  feature_values_example(slow->values, kind) :
						  NULL;

		if (text) {
			example = text;
			longest = slow->totals.duration;
		}
	}
	return example;
}

static const char *const openings[FEATURE_KIND_COUNT] = {
	[FEATURE_FUNCTION] = "on the CPU in",
	[FEATURE_KERNEL] = "on the CPU in",
	[FEATURE_INTERRUPTS] = "on the CPU in",
	[FEATURE_WAIT] = "blocked in",
	[FEATURE_SPAN] = "longer in span",
	[FEATURE_LABEL] = "label",
	[FEATURE_LABEL_KIND] = "label",
	[FEATURE_MAGNITUDE] = "label",
	[FEATURE_MARK] = "marker",
};

static void append_feature(GString *text, const char *opening, const struct span_feature *feature)
{
	g_autofree char *name = feature_describe(feature, LABEL_IN_SENTENCE);

	g_string_append_printf(text, "%s %s", opening,
			       feature->kind == FEATURE_KERNEL ? "the kernel" : name);
}

static char *summarise_parts(const struct cause *cause)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < cause->part_count; i++) {
		const struct span_feature *part = cause->parts[i];

		if (i)
			g_string_append(text, i + 1 < cause->part_count ? ", " : " and ");
		append_feature(text, openings[part->kind], part);
	}
	return g_string_free(text, FALSE);
}

static void append_example(GString *text, const struct cause *cause,
			   const struct span_feature *label)
{
	const struct name *example = cause_example(cause, label);

	if (!example)
		return;
	g_string_append(text, " (as in ");
	append_abridged(text, example, LABEL_IN_SENTENCE);
	g_string_append_c(text, ')');
}

static void append_clues(GString *text, const struct explanation *explanation)
{
	unsigned int count = 0;

	array_for_each(const struct evidence, row, explanation->evidence)
		if (row->feature && row->is_clue && count < CLUES_NAMED)
			append_feature(text, count++ ? "," : ", beside", row->feature);
}

static char *summarise_feature(const struct cause *cause, const struct explanation *explanation)
{
	const bool is_faults = cause->kind == CAUSE_FAULTS;
	const bool names_code = !is_faults && cause->feature->kind == FEATURE_FUNCTION;
	const struct span_feature *function =
		names_code || cause->state == STATE_BLOCKED ?
			NULL :
			main_evidence(cause, explanation, FEATURE_FUNCTION);
	const struct span_feature *label = main_label(cause, explanation);
	g_autofree char *name = cause_name(cause);
	GString *text = g_string_new(NULL);

	if (is_faults || cause->value_count)
		g_string_printf(text, "%s%s", is_faults ? "" : "label ", name);
	else
		append_feature(text, openings[cause->feature->kind], cause->feature);
	if (label == cause->feature)
		append_example(text, cause, label);
	append_clues(text, explanation);
	if (function)
		append_feature(text, ", in", function);
	if (label && label != cause->feature) {
		append_feature(text, ", with", label);
		append_example(text, cause, label);
	}
	if (cause->is_estimate)
		g_string_append(text, ", going by those that hold a sample");
	if (cause->state == STATE_UNATTENDED)
		g_string_append(text, ", with no thread at work on them");
	return g_string_free(text, FALSE);
}

static const char *file_of(const struct function *function)
{
	const char *slash = strrchr(function->dso, '/');

	return slash ? slash + 1 : function->dso;
}

/* Even without a cause, the summary can say which span the time went to. */
static char *summarise_none(const struct explanation *explanation)
{
	GString *text = g_string_new("no cause found");
	const struct evidence *inner = NULL;

	array_for_each(const struct evidence, row, explanation->evidence)
		if (row->feature && row->feature->kind == FEATURE_SPAN &&
		    row->slow - row->normal >= explanation->extra_ns * 0.8)
			inner = row;
	if (explanation->is_same_code)
		g_string_append(text, ": the same code, more of it");
	if (explanation->hidden.reason == HIDDEN_NO_SYMBOLS)
		g_string_append_printf(text, ": no symbols for %s",
				       file_of(explanation->hidden.function));
	append_clues(text, explanation);
	if (explanation->hidden.reason == HIDDEN_INTERPRETER)
		g_string_append(text, ": an interpreter hides the code");
	if (inner)
		g_string_append_printf(text, "; the time is in span %s",
				       ((const struct name *)inner->feature->what)->text);
	return g_string_free(text, FALSE);
}

static char *summarise_own(const struct cause *cause, const struct explanation *explanation,
			   const struct trace *trace)
{
	switch (cause->kind) {
	case CAUSE_NONE:
		return summarise_none(explanation);
	case CAUSE_TOO_FEW:
		return g_strconcat(state_texts[cause->state], "; too little evidence for a cause",
				   NULL);
	case CAUSE_SAMPLING:
		return g_strdup_printf("sampling made them slow: %.1f times the samples due",
				       totals_sample_ratio(&cause->totals, trace));
	case CAUSE_STATE:
		return g_strdup(state_texts[cause->state]);
	default:
		return cause->part_count ? summarise_parts(cause) :
					   summarise_feature(cause, explanation);
	}
}

char *cause_summary(const struct cause *cause, const struct explanation *explanation,
		    const struct trace *trace)
{
	const bool is_traced = cause->culprit.ns > 0;
	g_autofree char *own = is_traced && cause->kind == CAUSE_TOO_FEW ?
				       g_strdup(state_texts[cause->state]) :
				       summarise_own(cause, explanation, trace);
	g_autofree char *summary = is_traced ? culprit_summary(cause, own) : g_strdup(own);
	const bool is_mostly_preempted = !is_traced && cause->state != STATE_PREEMPTED &&
					 explanation->own_extra_ns < explanation->extra_ns / 2;

	return g_strconcat(summary, is_mostly_preempted ? "; preempted for most of the time" : "",
			   cause->is_extreme ? "; far slower than the rest" : "", NULL);
}

static void hidden_code_note(struct document *document, struct hidden_code hidden)
{
	if (hidden.reason == HIDDEN_INTERPRETER)
		document_note(
			document,
			"The samples are in an interpreter (%s), and do not show which of the program's functions ran. Mark them with spans, or have the runtime write a perf map and record with -g, as with python3 -X perf. Without frame pointers, use -X perf_jit and --call-graph dwarf.",
			file_of(hidden.function));
	else if (hidden.reason && hidden.function->in_kernel)
		document_note(
			document,
			"The kernel's symbols are missing, so its functions cannot be told apart. Report as root, on the kernel that was recorded.");
	else if (hidden.reason)
		document_note(
			document,
			"Symbols are missing for %s, so its functions cannot be told apart. Record a build that is not stripped, or install its debug symbols. Generated code needs a perf map.",
			hidden.function->dso);
}

static const char *why_unexplained(const struct trace *trace)
{
	const struct event *profile = trace->events.profile;

	if (trace->prescan.ns_per_sample > 0 && !profile->attr.exclude_kernel)
		return NULL;
	if (trace->prescan.ns_per_sample > 0)
		return "The kernel was not sampled, so time in it is unexplained. Record as root, or with --count page-faults.";
	if (trace->prescan.samples && attr_measures_time(&profile->attr, profile->name))
		return "No function is ranked, since the time that a sample stands for is not known. Record with -F instead of -c, or with --switch-events.";
	return "No function is ranked, since that takes samples of cycles or cpu-clock.";
}

void cause_note(struct document *document, const struct cause *cause,
		const struct explanation *explanation, const struct trace *trace)
{
	const bool is_on_cpu = state_is_work(cause->state);

	if (cause->feature && is_on_cpu && cause->members->len >= MIN_SLOW &&
	    cause_bursts(cause) < MIN_SLOW - 0.5)
		document_note(
			document,
			"The instances of some causes came in only one or two bursts, so anything else that happened at that time may be the true cause.");
	if (cause->kind == CAUSE_SAMPLING)
		document_note(
			document,
			"Taking a sample costs time, so a short instance can be slow only because it was sampled, and no function is ranked.");
	if (cause->state == STATE_BLOCKED && !trace->events.has_wait_stacks)
		document_note(
			document,
			"To see the off-CPU stacks of blocked instances, record with -g or --call-graph dwarf, as root or at perf_event_paranoid 1.");
	if (is_on_cpu && explanation->unexplained_ns > explanation->own_extra_ns / 2 &&
	    why_unexplained(trace))
		document_note(document, "%s", why_unexplained(trace));
	if (cause->kind == CAUSE_NONE && !explanation->is_same_code && explanation->evidence->len)
		document_note(
			document,
			"Where no cause was found, the rows only show where the time went. Chance may explain them.");
	if (cause->kind == CAUSE_NONE && explanation->is_same_code)
		document_note(
			document,
			"Where slow and normal instances have the same profile, the slow ones may have had more input, which a label would show, or a slower machine.");
	if (cause_lacks_samples(cause, trace))
		document_note(document,
			      "Some slow instances have too few samples to rank functions.");
	if (cause->is_cut_short)
		document_note(
			document,
			"The search stopped after many overlapping causes, so those with no cause found may have one. Look at fewer instances at a time, with --time or --group-by.");
	hidden_code_note(document, explanation->hidden);
}

void split_note(struct document *document, const struct split *split, const struct trace *trace)
{
	const char *opening = trace->group_by ? "In some groups, there" : "There";

	if (split->left_out)
		document_note(document,
			      "Incomplete instances, and those with lost records, are left out.");
	if (!split->slow->len) {
		document_note(document,
			      "%s is too little evidence: no instance is above the threshold.",
			      opening);
	} else if (split->normal.instances < MIN_NORMAL) {
		document_note(
			document,
			"%s is too little evidence: it takes %d instances below the threshold to compare with.",
			opening, MIN_NORMAL);
	} else if (split->slow->len < MIN_SLOW) {
		document_note(
			document,
			"%s is too little evidence: it takes %d slow instances to find a cause.",
			opening, MIN_SLOW);
	} else if (split->threshold < split->median + NEAR_COSTS * split->sample_cost) {
		document_note(
			document,
			"A sample adds about %s to an instance, and the threshold is less than %d times that above the median.",
			units_time((double)split->sample_cost).text, NEAR_COSTS);
	} else if (mean_duration(&split->all_slow) < MIN_TAIL_RATIO * (double)split->median) {
		document_note(document,
			      "%s is hardly a tail: the slow instances are close to the median.",
			      opening);
	}
}
