// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "output/report/columns.h"
#include "output/report/report.h"
#include "output/units.h"

#define ENOUGH_RUNS 5

static const char *const verdicts[] = {
	[VERDICT_PASSED] = "passed",
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_REGRESSED] = "regressed",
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

static const char *finding_of(const struct series *series, const struct change *change)
{
	if (!change->is_comparable && series->uncounted)
		return "not counted";
	if (!change->is_comparable)
		return series->runs[SIDE_OLD]->len ? "only in old" : "only in new";
	if (!change->has_interval)
		return "noise unknown";
	if (change->share.low > 0)
		return "higher";
	return change->share.high < 0 ? "lower" : "within noise";
}

static void put_series(struct table *table, const struct series *series)
{
	static const char *const sides[] = { [SIDE_OLD] = "old", [SIDE_NEW] = "new" };
	const struct change change = series_change(series, CONFIDENCE);

	table_add_row(table);
	if (series->group)
		table_printf(table, "heading", "%s [%s]", series->span->text, series->group->text);
	else
		table_name(table, "heading", series->span);
	table_name(table, "name", series->span);
	table_name(table, "group", series->group);
	table_name(table, "metric", series->metric);
	table_string(table, "unit", series->unit == METRIC_NS ? "ns" : "count");
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!series->runs[side]->len)
			table_u64(table, sides[side],
				  series->uncounted ? CELL_NOT_COUNTED : CELL_EMPTY, 0);
		else if (series->unit == METRIC_NS)
			table_u64(table, sides[side], CELL_TIME,
				  (uint64_t)llround(change.typical[side]));
		else
			table_real(table, sides[side], CELL_REAL,
				   round(change.typical[side] * 1000) / 1000);
	}
	table_real(table, "change", change.is_comparable ? CELL_CHANGE : CELL_EMPTY,
		   change.share.middle);
	table_real(table, "change_low", change.has_interval ? CELL_CHANGE : CELL_EMPTY,
		   change.share.low);
	table_real(table, "change_high", change.has_interval ? CELL_CHANGE : CELL_EMPTY,
		   change.share.high);
	table_u64(table, "old_runs", CELL_COUNT, series->runs[SIDE_OLD]->len);
	table_u64(table, "new_runs", CELL_COUNT, series->runs[SIDE_NEW]->len);
	table_string(table, "finding", finding_of(series, &change));
}

/* A limit on nothing would pass for ever. Returns how many figures have one, or an error. */
static int count_checks(const struct diff *diff, const GArray *limits)
{
	int checks = 0;

	array_for_each(const struct limit, limit, limits) {
		bool is_used = false;

		pointers_for_each(const struct series, series, diff->series.all)
			is_used |= limit_covers(limit, series);
		if (is_used)
			continue;
		note("--fail-above: these recordings have no %s of %s%s%s", limit->metric,
		     limit->span ? "a span '" : "any span", limit->span ? limit->span : "",
		     limit->span ? "'" : "");
		suggest("p50, p90, p99, mean, on-cpu, count, or an event from --count");
		return -ENOENT;
	}
	pointers_for_each(const struct series, series, diff->series.all)
		checks += series_limit(series, limits) != NULL;
	return checks;
}

static void note_runs(struct document *document, const struct diff *diff)
{
	const unsigned int fewest = MIN(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]);

	if (fewest == 1)
		document_note(
			document,
			"With one file on a side, run-to-run noise is unknown: any of these changes may be noise. Give %d runs a side, as in: markrec diff old*.data --vs new*.data",
			ENOUGH_RUNS);
	else
		document_note(
			document,
			"%u old runs against %u new. The bounds are at 95%% confidence, so chance alone moves 1 figure in 20.",
			diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]);
	if (diff->incomplete)
		document_note(document, "%s instances with a flaw are left out.",
			      units_count(diff->incomplete).text);
	if (diff->has_damage)
		document_note(document,
			      "A file is damaged. This is of the part that could be read.");
	if (!diff->series.all->len)
		document_note(document, "The recordings have no spans.");
}

/* A new span is passed over, unless a limit names it or has nothing else to check. */
static const struct limit *limit_of(const struct series *series, const struct diff *diff,
				    const GArray *limits)
{
	const struct limit *limit = series_limit(series, limits);

	if (!limit || !series_is_new(series))
		return limit;
	pointers_for_each(const struct series, other, diff->series.all)
		if (!series_is_new(other) && limit_covers(limit, other))
			return NULL;
	return limit;
}

int view_diff(struct document *document, const struct diff *diff, const GArray *limits)
{
	struct table *table = document_table(document, "changes", columns);
	const int checks = count_checks(diff, limits);
	enum verdict worst = VERDICT_PASSED;

	if (checks < 0)
		return checks;

	note_runs(document, diff);
	pointers_for_each(const struct series, series, diff->series.all) {
		const struct limit *limit = limit_of(series, diff, limits);
		const enum verdict verdict =
			limit ? series_verdict(series, diff, limit, (unsigned int)checks) :
				VERDICT_PASSED;

		put_series(table, series);
		table_real(table, "limit", limit ? CELL_CHANGE : CELL_EMPTY,
			   limit ? limit->share : 0);
		table_string(table, "verdict", limit ? verdicts[verdict] : NULL);
		worst = MAX(worst, verdict);
		if (!series_is_new(series) && series_lacks_data(series, diff))
			document_note(
				document,
				"Some new runs lack a span or a counter, or have more instances that never ended. What is missing may be the slowest.");
	}

	if (checks) {
		document->verdict = verdicts[worst];
		document_note(
			document, "Verdict: %s.%s", document->verdict,
			worst == VERDICT_INCONCLUSIVE ?
				" These runs cannot tell whether every change is within its limit." :
				"");
	}
	return (int)worst;
}
