// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "analysis/slow/evidence.h"
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/notes.h"
#include "output/report/report.h"
#include "output/report/slow_text.h"
#include "output/units.h"

struct slow_view {
	struct document *document;
	const struct splits *splits;
	struct table *summary;
	struct table *causes;
	struct table *evidence;
};

/* One cause, as it is being written. */
struct finding {
	const struct split *split;
	const struct cause *cause;
	struct explanation explanation;
	unsigned int rank;
	const char *heading;
};

static const struct column summary_columns[] = {
	{ NULL, "SPAN", PANEL_EVERY },
	{ "name", NULL, PANEL_FIRST },
	{ "group", NULL, PANEL_FIRST },
	{ "count", "COUNT", PANEL_FIRST },
	{ "p50_ns", "MEDIAN", PANEL_FIRST },
	{ "threshold_ns", "SLOW ABOVE", PANEL_FIRST },
	{ "slow", "SLOW", PANEL_FIRST },
	{ "normal_mean_ns", "MEAN OF THE REST", PANEL_FIRST },
	{ "left_out", "LEFT OUT", PANEL_FIRST },
	{ "sample_cost_ns", NULL, PANEL_FIRST },
	{},
};

static const struct column cause_columns[] = {
	{ NULL, "", PANEL_HEADING },
	{ "group", NULL, PANEL_FIRST },
	{ "rank", "#", PANEL_FIRST },
	{ "count", "SLOW", PANEL_FIRST },
	{ "mean_ns", "MEAN", PANEL_FIRST },
	{ "extra_ns", "EXTRA", PANEL_FIRST },
	{ "extra_on_cpu_ns", "ON-CPU", PANEL_FIRST },
	{ "extra_blocked_ns", "BLOCKED", PANEL_FIRST },
	{ "extra_preempted_ns", "PREEMPTED", PANEL_FIRST },
	{ "extra_unattended_ns", "UNATTENDED", PANEL_FIRST },
	{ "unexplained_ns", NULL, PANEL_FIRST },
	{ "samples", NULL, PANEL_FIRST },
	{ "sample_ratio", NULL, PANEL_FIRST },
	{ "slowest_value", NULL, PANEL_FIRST },
	{ "kind", NULL, PANEL_FIRST },
	{ "name", NULL, PANEL_FIRST },
	{ "summary", "CAUSE", PANEL_FIRST },
	{},
};

static const struct column evidence_columns[] = {
	{ NULL, "", PANEL_HEADING },	       { "group", NULL, PANEL_FIRST },
	{ "rank", NULL, PANEL_FIRST },	       { "unit", NULL, PANEL_FIRST },
	{ "extra", "EXTRA", PANEL_FIRST },     { "share", "SHARE", PANEL_FIRST },
	{ "in_slow", "SLOW", PANEL_FIRST },    { "in_normal", "NORMAL", PANEL_FIRST },
	{ "touched", "IN SLOW", PANEL_FIRST }, { "normal_touched_share", "IN NORMAL", PANEL_FIRST },
	{ "kind", "KIND", PANEL_FIRST },       { "name", "WHAT", PANEL_FIRST },
	{ "object", NULL, PANEL_FIRST },       {},
};

static void put_amounts(struct table *table, const struct finding *finding,
			const struct evidence *evidence)
{
	const double extra = evidence->slow - evidence->normal;

	if (evidence->unit == UNIT_NS) {
		table_string(table, "ns");
		table_difference(table, CELL_EXTRA_TIME, llround(extra));
		table_real(table, CELL_SHARE, extra / MAX(finding->explanation.extra_ns, 1));
		table_whole(table, CELL_TIME, (uint64_t)llround(evidence->slow));
		table_whole(table, CELL_TIME, (uint64_t)llround(evidence->normal));
	} else {
		const enum cell_kind otherwise =
			evidence->unit == UNIT_NONE ? CELL_EMPTY : CELL_NOT_COUNTED;
		const bool is_known = evidence->unit == UNIT_COUNT && evidence->is_counted;

		table_string(table, evidence->unit == UNIT_COUNT ? "count" : NULL);
		table_real(table, is_known ? CELL_EXTRA_REAL : otherwise, extra);
		table_empty(table);
		table_real(table, is_known ? CELL_REAL : otherwise, evidence->slow);
		table_real(table, is_known ? CELL_REAL : otherwise, evidence->normal);
	}
}

static void start_evidence(struct table *table, const struct finding *finding)
{
	table_string(table, finding->heading);
	table_name(table, finding->split->group);
	table_whole(table, CELL_ID, finding->rank);
}

static void put_evidence(struct table *table, const struct finding *finding)
{
	const struct explanation *explanation = &finding->explanation;

	array_for_each(const struct evidence, evidence, explanation->evidence) {
		start_evidence(table, finding);
		put_amounts(table, finding, evidence);
		table_whole(table, evidence->feature ? CELL_COUNT : CELL_EMPTY, evidence->touched);
		table_real(table, evidence->feature ? CELL_SHARE : CELL_EMPTY,
			   evidence->normal_touched);
		table_string(table, evidence->kind);
		table_string(table, evidence->name);
		table_string(table, evidence->function ? evidence->function->dso : NULL);
	}

	start_evidence(table, finding);
	table_string(table, "ns");
	table_difference(table, CELL_EXTRA_TIME, llround(explanation->unexplained_ns));
	table_real(table, CELL_SHARE, explanation->unexplained_ns / MAX(explanation->extra_ns, 1));
	for (int blank = 0; blank < 4; blank++)
		table_empty(table);
	table_string(table, "remainder");
	table_string(table, "unexplained");
	table_empty(table);
}

/* Of those that are known to have the cause. */
static uint64_t slowest_value(const struct cause *cause)
{
	double longest = 0;
	uint64_t value = 0;

	pointers_for_each(const struct slow_instance, slow, cause->members) {
		if (slow->totals.duration > longest &&
		    (!cause->is_estimate || slow->totals.samples)) {
			longest = slow->totals.duration;
			value = slow->value;
		}
	}
	return value;
}

static void put_parts(struct table *table, const struct totals *slow, const struct totals *normal)
{
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		if (state == STATE_UNATTENDED &&
		    slow->state_ns[state] + normal->state_ns[state] <= 0)
			table_empty(table);
		else if (!slow->timed || !normal->timed)
			table_not_counted(table);
		else
			table_difference(
				table, CELL_EXTRA_TIME,
				llround(mean_state_ns(slow, state) - mean_state_ns(normal, state)));
	}
}

static void put_cause(const struct slow_view *view, struct finding *finding, const char *title)
{
	const struct trace *trace = view->splits->trace;
	const struct cause *cause = finding->cause;
	const uint64_t slowest = slowest_value(cause);
	g_autofree char *summary = cause_summary(cause, &finding->explanation, trace);
	g_autofree char *name = cause_name(cause);
	g_autofree char *heading = g_strdup_printf(
		"%s%s%u. %s (%s of %s, such as %s %" PRIu64 ")", trace->group_by ? title : "",
		trace->group_by ? " " : "", finding->rank, summary,
		units_count(cause->members->len).text, units_count(finding->split->slow->len).text,
		view->splits->name->text, slowest);
	struct table *table = view->causes;

	table_string(table, trace->group_by ? title : NULL);
	table_name(table, finding->split->group);
	table_whole(table, CELL_ID, finding->rank);
	table_whole(table, CELL_COUNT, cause->members->len);
	table_whole(table, CELL_TIME, (uint64_t)llround(mean_duration(&cause->totals)));
	table_difference(table, CELL_EXTRA_TIME, llround(finding->explanation.extra_ns));
	put_parts(table, &cause->totals, &finding->split->normal);
	table_difference(table, CELL_EXTRA_TIME, llround(finding->explanation.unexplained_ns));
	table_whole(table, CELL_COUNT, cause->totals.samples);
	table_real(table, trace->prescan.ns_per_sample > 0 ? CELL_REAL : CELL_EMPTY,
		   totals_sample_ratio(&cause->totals, trace));
	table_whole(table, CELL_VALUE, slowest);
	table_string(table, cause_kind_name(cause));
	table_string(table, name);
	table_string(table, summary);

	/* Where nothing is to be said of the program, the line above has said it all. */
	finding->heading = heading;
	if (view->document->format != FORMAT_TABLE || cause->state != STATE_PREEMPTED ||
	    finding->explanation.evidence->len > 1 + trace->events.counter_count)
		put_evidence(view->evidence, finding);
	cause_note(view->document, cause, &finding->explanation, trace);
}

static void put_split(const struct slow_view *view, const struct split *split)
{
	const struct trace *trace = view->splits->trace;
	g_autofree char *title = span_title(trace, view->splits->name, split->group);
	g_autoptr(GPtrArray) causes =
		split->normal.instances ? causes_find(split, trace) : g_ptr_array_new();
	struct finding finding = { .split = split };
	struct table *table = view->summary;

	table_string(table, title);
	table_name(table, view->splits->name);
	table_name(table, split->group);
	table_whole(table, CELL_COUNT, split->count);
	table_whole(table, split->count ? CELL_TIME : CELL_EMPTY, split->median);
	table_whole(table, split->count ? CELL_TIME : CELL_EMPTY, split->threshold);
	table_whole(table, CELL_COUNT, split->slow->len);
	table_whole(table, split->normal.instances ? CELL_TIME : CELL_EMPTY,
		    (uint64_t)llround(mean_duration(&split->normal)));
	table_whole(table, CELL_MISHAPS, split->left_out);
	table_whole(table, split->sample_cost ? CELL_TIME : CELL_EMPTY, split->sample_cost);
	split_note(view->document, split, trace);

	pointers_for_each(const struct cause, cause, causes) {
		finding.cause = cause;
		finding.rank++;
		explanation_init(&finding.explanation, cause, split, trace);
		put_cause(view, &finding, title);
		explanation_release(&finding.explanation);
	}
}

int view_slow(struct document *document, struct trace *trace, const char *name,
	      struct threshold above)
{
	struct splits splits;
	struct slow_view view = { .document = document, .splits = &splits };
	const int err = splits_build(&splits, trace, name, above);

	selection_put(document, trace);
	view.summary = document_table(document, "spans", summary_columns);
	view.causes = document_table(document, "causes", cause_columns);
	view.evidence = document_table(document, "evidence", evidence_columns);
	if (!err) {
		pointers_for_each(const struct split, split, splits.groups.all)
			put_split(&view, split);
		trace_note(document, trace);
	}
	splits_release(&splits);
	return err;
}
