// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/report.h"
#include "output/units.h"

#define ENOUGH_RUNS 5

static const char *const verdicts[] = {
	[VERDICT_PASSED] = "passed",
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_REGRESSED] = "regressed",
};

static const char *const findings[] = {
	[FINDING_NOT_COUNTED] = "not counted",
	[FINDING_ONLY_OLD] = "only in old",
	[FINDING_ONLY_NEW] = "only in new",
	[FINDING_NOISE_UNKNOWN] = "noise unknown",
	[FINDING_HIGHER] = "higher",
	[FINDING_LOWER] = "lower",
	[FINDING_WITHIN_NOISE] = "within noise",
};

static const struct column columns[] = {
	{ COLUMN_HEADING },
	{ .key = "name" },
	{ .key = "group" },
	{ .key = "metric", .title = "METRIC" },
	{ .key = "unit" },
	{ .key = "old", .title = "OLD" },
	{ .key = "new", .title = "NEW" },
	{ .key = "change", .title = "CHANGE" },
	{ .key = "change_low", .title = "AT LEAST" },
	{ .key = "change_high", .title = "AT MOST" },
	{ .key = "old_runs" },
	{ .key = "new_runs" },
	{ .key = "finding", .title = "FINDING" },
	{ .key = "limit", .title = "LIMIT" },
	{ .key = "verdict", .title = "VERDICT" },
	{},
};

static void put_side(struct table *table, const char *key, const struct series *series,
		     enum side side)
{
	const double typical = series->change.typical[side];

	if (!series->runs[side]->len)
		table_u64(table, key, series->uncounted ? CELL_NOT_COUNTED : CELL_EMPTY, 0);
	else if (series->unit == METRIC_NS)
		table_u64(table, key, CELL_TIME, (uint64_t)llround(typical));
	else
		table_real(table, key, CELL_REAL, round(typical * 1000) / 1000);
}

static void put_series(struct table *table, const struct series *series)
{
	table_add_row(table);
	if (series->group)
		table_printf(table, "heading", "%s [%s]", series->span->text, series->group->text);
	else
		table_name(table, "heading", series->span);
	table_name(table, "name", series->span);
	table_name(table, "group", series->group);
	table_name(table, "metric", series->metric);
	table_string(table, "unit", series->unit == METRIC_NS ? "ns" : "count");
	put_side(table, "old", series, SIDE_OLD);
	put_side(table, "new", series, SIDE_NEW);
	if (series->change.is_comparable)
		table_real(table, "change", CELL_CHANGE, series->change.share.middle);
	if (series->change.has_interval) {
		table_real(table, "change_low", CELL_CHANGE, series->change.share.low);
		table_real(table, "change_high", CELL_CHANGE, series->change.share.high);
	}
	table_u64(table, "old_runs", CELL_COUNT, series->runs[SIDE_OLD]->len);
	table_u64(table, "new_runs", CELL_COUNT, series->runs[SIDE_NEW]->len);
	table_string(table, "finding", findings[series->finding]);
	if (series->limit) {
		table_real(table, "limit", CELL_CHANGE, series->limit->share);
		table_string(table, "verdict", verdicts[series->verdict]);
	}
}

static void note_runs(struct document *document, const struct diff *diff)
{
	if (MIN(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]) == 1)
		document_note(
			document,
			"With one file on a side, run-to-run noise is unknown: any of these changes may be noise. Give %d runs a side, as in: markrec diff old*.data --vs new*.data",
			ENOUGH_RUNS);
	else
		document_note(
			document,
			"%u old runs against %u new. The bounds are 95%% confidence intervals, so about 1 metric in 20 reads higher or lower by chance.",
			diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]);
	if (diff_sides_are_consecutive(diff))
		document_note(
			document,
			"The sides were not recorded in turns: all runs of one came before those of the other. A drift in the machine then reads as a change, more often than the intervals allow for. Alternate old and new runs.");
	if (diff->incomplete)
		document_note(document, "%s incomplete instances are left out.",
			      units_count(diff->incomplete).text);
	if (diff->has_multiplexing)
		document_note(
			document,
			"In some runs the counters ran for only part of the time, as when the PMU is multiplexed. Their counts are those of the instances that were counted throughout, which favours short ones.");
	if (diff->has_damage)
		document_note(document, "A file is damaged. Only its readable part was used.");
	if (!diff->series.all->len)
		document_note(document, "The recordings have no spans.");
	if (diff->lacks_data)
		document_note(
			document,
			"Some new runs lack a span or a counter, or have more instances that never ended. The missing instances may be the slowest.");
}

void report_diff(struct document *document, const struct diff *diff)
{
	struct table *table = document_table(document, "changes", columns);

	pointers_for_each(const struct series, series, diff->series.all)
		put_series(table, series);
	note_runs(document, diff);
	if (!diff->checks)
		return;

	document->verdict = verdicts[diff->verdict];
	document_note(document, "Verdict: %s.%s", document->verdict,
		      diff->verdict == VERDICT_INCONCLUSIVE ?
			      " These runs do not show whether every change is within its limit." :
			      "");
}
