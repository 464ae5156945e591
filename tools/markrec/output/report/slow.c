// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "analysis/slow/evidence.h"
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/culprit_text.h"
#include "output/report/label_text.h"
#include "output/report/notes.h"
#include "output/report/report.h"
#include "output/report/show_command.h"
#include "output/report/slow_advice.h"
#include "output/report/slow_text.h"
#include "output/report/source_text.h"
#include "output/units.h"

#define LABELS_OF_EXAMPLE 2

struct slow_view {
	struct document *document;
	const struct splits *splits;
	struct table *summary;
	struct table *causes;
	struct table *evidence;
	struct advice *advice;
	unsigned int top; /* of groups, of each group's causes, and of each cause's values */
};

/* The cause whose rows are being added. */
struct ranked_cause {
	const struct split *split;
	const struct cause *cause;
	struct explanation explanation;
	unsigned int rank;
	const char *heading;
};

static const struct column summary_columns[] = {
	{ .key = "title", .title = "SPAN", .panel = PANEL_EVERY, .is_display_only = true },
	{ .key = "name" },
	{ .key = "group" },
	{ .key = "count", .title = "COUNT" },
	{ .key = "p50_ns", .title = "MEDIAN" },
	{ .key = "threshold_ns", .title = "SLOW ABOVE" },
	{ .key = "slow", .title = "SLOW" },
	{ .key = "normal_mean_ns", .title = "MEAN OF THE REST" },
	{ .key = "left_out", .title = "LEFT OUT" },
	{ .key = "sample_cost_ns" },
	{ .key = "max_ns", .title = "MAX" },
	{},
};

static const struct column cause_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "rank", .title = "#" },
	{ .key = "count", .title = "SLOW" },
	{ .key = "mean_ns", .title = "MEAN" },
	{ .key = "max_ns", .title = "MAX" },
	{ .key = "extra_ns", .title = "EXTRA" },
	{ .key = "extra_on_cpu_ns", .title = "ON-CPU" },
	{ .key = "extra_blocked_ns", .title = "BLOCKED" },
	{ .key = "extra_preempted_ns", .title = "PREEMPTED" },
	{ .key = "extra_unattended_ns", .title = "UNATTENDED" },
	{ .key = "unexplained_ns" },
	{ .key = "samples" },
	{ .key = "sample_ratio" },
	{ .key = "slowest_value" },
	{ .key = "command" },
	{ .key = "kind" },
	{ .key = "name" },
	{ .key = "summary", .title = "CAUSE" },
	{},
};

static const struct column evidence_columns[] = {
	{ COLUMN_HEADING },
	{ .key = "group" },
	{ .key = "rank" },
	{ .key = "unit" },
	{ .key = "extra", .title = "EXTRA" },
	{ .key = "share", .title = "SHARE" },
	{ .key = "in_slow", .title = "SLOW" },
	{ .key = "in_normal", .title = "NORMAL" },
	{ .key = "touched", .title = "IN SLOW" },
	{ .key = "normal_touched_share", .title = "IN NORMAL" },
	{ .key = "kind", .title = "KIND" },
	{ .key = "name" },
	{ .key = "what", .title = "WHAT", .is_display_only = true },
	{ .key = "object" },
	{ .key = "example" },
	{},
};

static void put_amounts(struct table *table, const struct ranked_cause *ranked,
			const struct evidence *evidence)
{
	const double extra = evidence->slow - evidence->normal;

	if (evidence->unit == UNIT_NS) {
		table_string(table, "unit", "ns");
		table_s64(table, "extra", CELL_TIME_DELTA, llround(extra));
		table_real(table, "share", CELL_SHARE,
			   extra / MAX(ranked->explanation.extra_ns, 1));
		table_u64(table, "in_slow", CELL_TIME, (uint64_t)llround(evidence->slow));
		table_u64(table, "in_normal", CELL_TIME, (uint64_t)llround(evidence->normal));
	} else {
		const enum cell_kind unknown =
			evidence->unit == UNIT_NONE ? CELL_EMPTY : CELL_NOT_COUNTED;
		const bool is_known = evidence->unit == UNIT_COUNT && evidence->is_counted;

		table_string(table, "unit", evidence->unit == UNIT_COUNT ? "count" : NULL);
		table_real(table, "extra", is_known ? CELL_REAL_DELTA : unknown, extra);
		table_real(table, "in_slow", is_known ? CELL_REAL : unknown, evidence->slow);
		table_real(table, "in_normal", is_known ? CELL_REAL : unknown, evidence->normal);
	}
}

static void start_evidence(struct table *table, const struct ranked_cause *ranked)
{
	table_add_row(table);
	table_string(table, "heading", ranked->heading);
	table_name(table, "group", ranked->split->group);
	table_u64(table, "rank", CELL_ID, ranked->rank);
}

static void note_top(const struct slow_view *view, unsigned int count, const char *what)
{
	if (count > view->top)
		document_note(
			view->document,
			"Only the first %s of %s %s are listed. --top lists more, and CSV and JSON have all.",
			units_count(view->top).text, units_count(count).text, what);
}

static void put_evidence(const struct slow_view *view, const struct ranked_cause *ranked)
{
	const struct explanation *explanation = &ranked->explanation;
	struct table *table = view->evidence;
	unsigned int values = 0;

	array_for_each(const struct evidence, evidence, explanation->evidence) {
		g_autofree char *name = evidence_name(evidence, 0);
		g_autofree char *what = evidence_name(evidence, LABEL_IN_ROW);

		if (evidence->leads && ranked->cause->value_count && values++ >= view->top)
			continue;
		start_evidence(table, ranked);
		put_amounts(table, ranked, evidence);
		table_u64(table, "touched", evidence->feature ? CELL_COUNT : CELL_EMPTY,
			  evidence->touched);
		table_real(table, "normal_touched_share",
			   evidence->feature ? CELL_SHARE : CELL_EMPTY, evidence->normal_touched);
		table_string(table, "kind", evidence_kind_name(evidence));
		table_string(table, "name", name);
		table_string(table, "what", what);
		source_put(table, evidence->function);
		if (evidence->leads)
			source_put_after(table, "what", what, evidence->function);
		table_name(table, "example", cause_example(ranked->cause, evidence->feature));
		table_string(table, "object", evidence->function ? evidence->function->dso : NULL);
	}

	start_evidence(table, ranked);
	table_string(table, "unit", "ns");
	table_s64(table, "extra", CELL_TIME_DELTA, llround(explanation->unexplained_ns));
	table_real(table, "share", CELL_SHARE,
		   explanation->unexplained_ns / MAX(explanation->extra_ns, 1));
	table_string(table, "kind", "remainder");
	table_string(table, "name", "unexplained");
	table_string(table, "what", "unexplained");
	note_top(view, values, "values");
}

/* Returns the slowest instance that is known to have the cause. */
static const struct slow_instance *example_of(const struct cause *cause)
{
	const struct slow_instance *slowest = NULL;

	pointers_for_each(const struct slow_instance, slow, cause->members)
		if ((!slowest || slow->totals.duration > slowest->totals.duration) &&
		    cause_is_known_of(cause, slow))
			slowest = slow;
	return slowest ?: g_ptr_array_index(cause->members, 0);
}

/* Spans from probes seldom have a value. Their labels must then tell one from another. */
static char *example_text(const struct slow_view *view, const struct cause *cause)
{
	const struct slow_instance *example = example_of(cause);
	GString *text;
	unsigned int count = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members)
		if (slow->id.value)
			return g_strdup_printf(", such as %s %" PRIu64, view->splits->name->text,
					       example->id.value);
	text = g_string_new(NULL);
	if (cause->feature && !feature_takes_time(cause->feature))
		return g_string_free(text, FALSE);
	array_for_each(const struct feature_value, value, example->values) {
		const struct span_feature *feature = value->feature;

		if (feature->kind != FEATURE_LABEL || count == LABELS_OF_EXAMPLE)
			continue;
		g_string_append(text, count++ ? " " : ", such as ");
		append_label(text, (struct label){ feature->where, feature->what },
			     LABEL_IN_SENTENCE);
	}
	return g_string_free(text, FALSE);
}

static uint64_t longest_duration(const struct cause *cause)
{
	double longest = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members)
		longest = MAX(longest, slow->totals.duration);
	return (uint64_t)llround(longest);
}

static void put_states(struct table *table, const struct totals *slow, const struct totals *normal)
{
	static const char *const keys[STATE_COUNT] = {
		[STATE_ON_CPU] = "extra_on_cpu_ns",
		[STATE_BLOCKED] = "extra_blocked_ns",
		[STATE_PREEMPTED] = "extra_preempted_ns",
		[STATE_UNATTENDED] = "extra_unattended_ns",
	};
	const enum cell_kind kind =
		slow->timed && normal->timed ? CELL_TIME_DELTA : CELL_NOT_COUNTED;

	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (state != STATE_UNATTENDED ||
		    slow->state_ns[state] + normal->state_ns[state] > 0)
			table_s64(
				table, keys[state], kind,
				llround(mean_state_ns(slow, state) - mean_state_ns(normal, state)));
}

static void put_cause(const struct slow_view *view, struct ranked_cause *ranked, const char *title)
{
	const struct trace *trace = view->splits->trace;
	const struct cause *cause = ranked->cause;
	const struct slow_instance *example = example_of(cause);
	g_autofree char *command = show_command(trace, view->splits->name, &view->splits->by_value,
						example->id.value, example->id.start);
	g_autofree char *summary = cause_summary(cause, &ranked->explanation, trace);
	g_autofree char *name = cause_name(cause);
	g_autofree char *such_as = example_text(view, cause);
	g_autofree char *heading = g_strdup_printf(
		"%s%s%u. %s (%s of %s%s)", trace->group_by ? title : "", trace->group_by ? " " : "",
		ranked->rank, summary, units_count(cause->members->len).text,
		units_count(ranked->split->slow->len).text, such_as);
	struct table *table = view->causes;

	table_add_row(table);
	table_string(table, "heading", trace->group_by ? title : NULL);
	table_name(table, "group", ranked->split->group);
	table_u64(table, "rank", CELL_ID, ranked->rank);
	table_u64(table, "count", CELL_COUNT, cause->members->len);
	table_u64(table, "mean_ns", CELL_TIME, (uint64_t)llround(mean_duration(&cause->totals)));
	table_u64(table, "max_ns", CELL_TIME, longest_duration(cause));
	table_s64(table, "extra_ns", CELL_TIME_DELTA, llround(ranked->explanation.extra_ns));
	put_states(table, &cause->totals, &ranked->split->normal);
	table_s64(table, "unexplained_ns", CELL_TIME_DELTA,
		  llround(ranked->explanation.unexplained_ns));
	table_u64(table, "samples", CELL_COUNT, cause->totals.samples);
	table_real(table, "sample_ratio", trace->prescan.ns_per_sample > 0 ? CELL_REAL : CELL_EMPTY,
		   totals_sample_ratio(&cause->totals, trace));
	table_u64(table, "slowest_value", CELL_VALUE, example->id.value);
	table_string(table, "command", command);
	document_suggest(view->document, command);
	table_string(table, "kind", cause_kind_name(cause));
	table_string(table, "name", name);
	table_string(table, "summary", summary);
	source_put(table, cause->kind == CAUSE_FEATURE ? cause->feature->function : NULL);
	culprit_put(table, cause, ranked->split, trace);
	table_real(table, "extra_share", CELL_SHARE,
		   split_extra_ns(ranked->split, &cause->totals) /
			   split_extra_ns(ranked->split, &ranked->split->all_slow));
	culprit_note(view->document, cause, trace);

	ranked->heading = heading;
	/* For preemption alone, the evidence only repeats the row of the cause. */
	if (document_includes(view->document, CONTENT_MINOR_ROWS) ||
	    cause->state != STATE_PREEMPTED ||
	    ranked->explanation.evidence->len > 1 + trace->events.counter_count)
		put_evidence(view, ranked);
	cause_note(view->document, cause, &ranked->explanation, trace);
}

static void put_split(const struct slow_view *view, struct split *split)
{
	const struct trace *trace = view->splits->trace;
	g_autofree char *title = span_title(trace, view->splits->name, split->group);
	const GPtrArray *causes = causes_find(split, trace);
	struct ranked_cause ranked = { .split = split };
	struct table *table = view->summary;

	table_add_row(table);
	table_string(table, "title", title);
	table_name(table, "name", view->splits->name);
	table_name(table, "group", split->group);
	table_u64(table, "count", CELL_COUNT, split->count);
	table_u64(table, "p50_ns", split->count ? CELL_TIME : CELL_EMPTY, split->median);
	table_u64(table, "threshold_ns", split->count ? CELL_TIME : CELL_EMPTY, split->threshold);
	table_u64(table, "slow", CELL_COUNT, split->slow->len);
	table_u64(table, "normal_mean_ns", split->normal.instances ? CELL_TIME : CELL_EMPTY,
		  (uint64_t)llround(mean_duration(&split->normal)));
	table_u64(table, "left_out", CELL_ERROR_COUNT, split->left_out);
	table_u64(table, "sample_cost_ns", split->sample_cost ? CELL_TIME : CELL_EMPTY,
		  split->sample_cost);
	table_u64(table, "max_ns", split->count ? CELL_TIME : CELL_EMPTY, split->max);
	split_note(view->document, split, trace);
	advice_take_split(view->advice, split);
	note_top(view, causes->len, "causes");

	pointers_for_each(const struct cause, cause, causes) {
		advice_take_cause(view->advice, cause, split, trace);
		if (ranked.rank == view->top)
			continue;
		ranked.cause = cause;
		ranked.rank++;
		explanation_init(&ranked.explanation, cause, split, trace);
		put_cause(view, &ranked, title);
		explanation_release(&ranked.explanation);
	}
}

static void put_splits(const struct slow_view *view)
{
	const GPtrArray *groups = view->splits->groups.all;
	const struct trace *trace = view->splits->trace;

	for (unsigned int i = 0; i < MIN(groups->len, view->top); i++)
		put_split(view, g_ptr_array_index(groups, i));
	note_top(view, groups->len, "groups");
	if (groups->len > view->top && trace->group_key)
		document_note(
			view->document,
			"Each group is compared only with itself. To find which values of %s are slow, leave out --group-by.",
			trace->group_by);
	if (view->splits->above.ignores_preemption)
		document_note(view->document, "All times leave out preemption.");
	advice_note(view->document, view->advice);
}

void report_splits(struct document *document, const struct splits *splits, unsigned int top)
{
	struct advice advice = {};
	struct slow_view view = {
		.document = document,
		.splits = splits,
		.advice = &advice,
		.top = document_includes(document, CONTENT_MINOR_ROWS) ? UINT_MAX : top,
	};

	view.summary = document_table(document, "spans", summary_columns);
	view.causes = document_table(document, "causes", cause_columns);
	culprit_add_columns(view.causes);
	source_add_columns(view.causes);
	table_add_column(view.causes, "extra_share", NULL, PANEL_FIRST);
	view.evidence = document_table(document, "evidence", evidence_columns);
	source_add_columns(view.evidence);
	put_splits(&view);
}

int report_slow(struct document *document, struct trace *trace, const char *name,
		struct threshold above, unsigned int top)
{
	struct splits splits;
	const int err = splits_build(&splits, trace, name, above);

	if (!err) {
		keep_rules_put(document, trace);
		report_splits(document, &splits, top);
		trace_note(document, trace);
	}
	splits_release(&splits);
	return err;
}
