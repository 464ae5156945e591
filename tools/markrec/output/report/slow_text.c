// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/slow_text.h"
#include "output/units.h"

#define NEAR_COSTS 3
#define HARDLY_SLOWER 1.3

static const char *const state_words[STATE_COUNT + 1] = {
	[STATE_ON_CPU] = "on the CPU",
	[STATE_BLOCKED] = "blocked",
	[STATE_PREEMPTED] = "preempted by other tasks",
	[STATE_UNATTENDED] = "no thread worked on them, as in a queue or during I/O",
	[STATE_COUNT] = "slower",
};

const char *cause_kind_name(const struct cause *cause)
{
	static const char *const names[] = {
		[CAUSE_NONE] = "none",
		[CAUSE_TOO_FEW] = "too_few",
		[CAUSE_SAMPLING] = "sampling",
		[CAUSE_FAULTS] = "faults",
	};

	if (cause->kind == CAUSE_FEATURE)
		return feature_kind_name(cause->feature->kind);
	return cause->kind == CAUSE_STATE ? thread_state_name(cause->state) : names[cause->kind];
}

char *cause_name(const struct cause *cause)
{
	if (cause->kind == CAUSE_FAULTS)
		return g_strdup("page faults");
	return cause->feature ? feature_describe(cause->feature) : NULL;
}

/* The first piece of evidence of that kind that is the program's own, and most of the story. */
static const char *beside(const struct cause *cause, const struct explanation *explanation,
			  enum feature_kind kind)
{
	array_for_each(const struct evidence, row, explanation->evidence) {
		if (!row->feature || row->feature->kind != kind ||
		    (row->function && row->function->in_kernel))
			continue;
		if (row->unit == UNIT_NS ? row->slow - row->normal >= explanation->extra_ns / 2 :
					   row->touched == cause->members->len)
			return row->name;
	}
	return NULL;
}

static char *summarise_feature(const struct cause *cause, const struct explanation *explanation)
{
	static const char *const openings[] = {
		[FEATURE_FUNCTION] = "on the CPU in",
		[FEATURE_KERNEL] = "on the CPU in",
		[FEATURE_WAIT] = "blocked in",
		[FEATURE_SPAN] = "longer in span",
		[FEATURE_LABEL] = "label",
		[FEATURE_MAGNITUDE] = "label",
		[FEATURE_MARK] = "marker",
	};
	const bool is_faults = cause->kind == CAUSE_FAULTS;
	const bool names_code = !is_faults && cause->feature->kind == FEATURE_FUNCTION;
	const char *function = names_code || cause->state == STATE_BLOCKED ?
				       NULL :
				       beside(cause, explanation, FEATURE_FUNCTION);
	const char *label = is_faults || feature_takes_time(cause->feature) ?
				    beside(cause, explanation, FEATURE_LABEL) :
				    NULL;
	g_autofree char *name = cause_name(cause);
	GString *text = g_string_new(name);

	if (!is_faults)
		g_string_printf(text, "%s %s", openings[cause->feature->kind],
				cause->feature->kind == FEATURE_KERNEL ? "the kernel" : name);
	if (function)
		g_string_append_printf(text, ", in %s", function);
	if (label)
		g_string_append_printf(text, ", with %s", label);
	if (cause->is_estimate)
		g_string_append(text, ", going by those that hold a sample");
	if (cause->state == STATE_UNATTENDED)
		g_string_append(text, ", with no thread at work on them");
	if (names_code && explanation->unexplained_ns > explanation->extra_ns / 2)
		g_string_append(text, "; but most of it is unexplained");
	return g_string_free(text, FALSE);
}

/* Where the time went is known even when why is not. */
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
	if (inner)
		g_string_append_printf(text, "; the time is in span %s", inner->name);
	return g_string_free(text, FALSE);
}

char *cause_summary(const struct cause *cause, const struct explanation *explanation,
		    const struct trace *trace)
{
	switch (cause->kind) {
	case CAUSE_NONE:
		return summarise_none(explanation);
	case CAUSE_TOO_FEW:
		return g_strconcat(state_words[cause->state], "; too little evidence for a cause",
				   NULL);
	case CAUSE_SAMPLING:
		return g_strdup_printf("sampling made them slow: %.1f times the samples due",
				       totals_sample_ratio(&cause->totals, trace));
	case CAUSE_STATE:
		return g_strdup(state_words[cause->state]);
	default:
		return summarise_feature(cause, explanation);
	}
}

static void note_unexplained(struct document *document, const struct trace *trace)
{
	const struct event *profile = trace->events.profile;

	if (trace->prescan.ns_per_sample <= 0 && trace->prescan.samples &&
	    event_measures_time(profile))
		document_note(
			document,
			"No function is ranked, since the time that a sample stands for is not known. Record with -F instead of -c, or with --switch-events.");
	else if (trace->prescan.ns_per_sample <= 0)
		document_note(
			document,
			"No function is ranked, since that takes samples of cycles or cpu-clock.");
	else if (profile->attr.exclude_kernel)
		document_note(
			document,
			"The kernel was not sampled, so time in it is unexplained. Record as root, or with --count page-faults.");
}

void cause_note(struct document *document, const struct cause *cause,
		const struct explanation *explanation, const struct trace *trace)
{
	const bool is_working = state_is_work(cause->state);

	if (cause->feature && is_working && cause_bursts(cause) < MIN_SLOW - 0.5)
		document_note(
			document,
			"Some causes' instances came in a burst or two, so anything else that happened then may be the true cause.");
	if (cause->kind == CAUSE_SAMPLING)
		document_note(
			document,
			"A sample takes time itself, so short instances that hold one are slow for that alone, and no function is ranked. Try a lower -F, or a higher --above.");
	if (cause->state == STATE_BLOCKED && !trace->events.has_wait_stacks)
		document_note(
			document,
			"To see what they wait for, record with -g or --call-graph dwarf, as root or at perf_event_paranoid 1.");
	if (is_working && explanation->unexplained_ns > explanation->extra_ns / 2)
		note_unexplained(document, trace);
	if (cause->kind == CAUSE_NONE && !explanation->is_same_code && explanation->evidence->len)
		document_note(
			document,
			"Where no cause was found, the rows only show where the time went. Chance may explain them.");
	if (cause->kind == CAUSE_NONE && explanation->is_same_code)
		document_note(
			document,
			"Where the profile keeps its shape, they may have had more input, which a label would show, or a slower machine.");
	else if (cause->kind == CAUSE_NONE && trace->prescan.ns_per_sample > 0 &&
		 cause->totals.samples < MIN_SAMPLES)
		document_note(
			document,
			"Some slow instances hold too few samples to rank functions. Record for longer, or with a higher -F.");
}

static double mean_of_slow(const struct split *split)
{
	double sum = 0;

	pointers_for_each(const struct slow_instance, slow, split->slow)
		sum += slow->totals.duration;
	return sum / split->slow->len;
}

void split_note(struct document *document, const struct split *split, const struct trace *trace)
{
	const char *whose = trace->group_by ? "In some groups, there" : "There";

	if (split->left_out)
		document_note(document, "Instances with a flaw or with lost records are left out.");
	if (!split->slow->len) {
		document_note(
			document,
			"%s is too little evidence: no instance is above the threshold. Record more, or lower --above.",
			whose);
	} else if (split->normal.instances < MIN_NORMAL) {
		document_note(
			document,
			"%s is too little evidence: it takes %d instances below the threshold to compare with. Record more, or raise --above.",
			whose, MIN_NORMAL);
	} else if (split->slow->len < MIN_SLOW) {
		document_note(
			document,
			"%s is too little evidence: it takes %d slow instances to make a pattern. Record more, or lower --above.",
			whose, MIN_SLOW);
	} else if (split->threshold < split->median + NEAR_COSTS * split->sample_cost) {
		document_note(
			document,
			"A sample adds about %s to an instance, and the threshold is within %d of those of the median.",
			units_time((double)split->sample_cost).text, NEAR_COSTS);
	} else if (mean_of_slow(split) < HARDLY_SLOWER * (double)split->median) {
		document_note(document,
			      "%s is hardly a tail: the slow ones are close to the median.", whose);
	}
}
