// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/notes.h"
#include "output/units.h"

const char *span_status_meaning(enum span_status status)
{
	static const char *const meanings[SPAN_STATUS_COUNT] = {
		[SPAN_DOUBLED] = "was begun again on its thread, and never ended",
		[SPAN_UNENDED] =
			"had not ended when its parent span did; or, under --span, was left by an exception, a longjmp or a tail call that cannot be followed",
		[SPAN_OPEN] = "had not ended when its thread or the recording did",
		[SPAN_STRAY] = "is an end with no begin",
		[SPAN_DAMAGED] = "lacks some of its thread's markers",
		[SPAN_EARLY] = "began before the recording",
		[SPAN_INHERITED] = "was begun by the parent of its process",
	};

	return meanings[status];
}

void aggregate_note(struct document *document, const struct trace *trace,
		    const struct aggregate *aggregate)
{
	for (enum span_status status = SPAN_DOUBLED; status < SPAN_INHERITED; status++)
		if (aggregate->statuses[status])
			document_note(
				document,
				"An instance with status '%s' %s. The statistics leave it out.",
				span_status_name(status), span_status_meaning(status));
	if (aggregate->forked)
		document_note(
			document,
			"The statistics of an instance that forked leave out its child process's work.");
	if (aggregate->timed && aggregate->timed < aggregate->outermost)
		document_note(
			document,
			"Some instances' on-CPU and off-CPU times are unknown. The totals leave them out.");
	if (trace->events.counter_count && aggregate->counted &&
	    aggregate->counted < aggregate->outermost)
		document_note(
			document,
			"Some instances' counters were not counted. The totals leave them out.");
}

void keep_rules_put(struct document *document, const struct trace *trace)
{
	static const struct column columns[] = {
		{ COLUMN_HEADING },
		{ .key = "name", .title = "SPAN" },
		{ .key = "threshold_ns", .title = "SLOW ABOVE" },
		{ .key = "slow", .title = "SLOW, ALL KEPT" },
		{ .key = "normal", .title = "OTHERS" },
		{ .key = "normal_kept", .title = "OF THOSE KEPT" },
		{},
	};
	struct table *table;

	if (!trace_is_tail_sampled(trace))
		return;

	table = document_table(document, "selection", columns);
	array_for_each(const struct keep_rule, rule, trace->file.header->keep_rules) {
		table_add_row(table);
		table_string(table, "heading", "This recording is tail-sampled. --keep-slow saw:");
		table_string(table, "name", rule->span);
		table_u64(table, "threshold_ns", CELL_TIME, rule->above_ns);
		table_u64(table, "slow", CELL_COUNT, rule->slow);
		table_u64(table, "normal", CELL_COUNT, rule->normal);
		table_u64(table, "normal_kept", CELL_COUNT, rule->normal_kept);
	}
}

static void multiplexing_note(struct document *document, const struct event_roles *events)
{
	if (events->profile && events->profile->missed_ppm)
		document_note(
			document,
			"The event %s was sampled for only %s of the time, as when the PMU is multiplexed. Sample counts are too low, and an instance may lack the samples that would explain it.",
			events->profile->name,
			units_share(event_counted_share(events->profile)).text);
	if (events->counter_count && events->counters[0]->missed_ppm)
		document_note(
			document,
			"The counters ran for only %s of the time, as when the PMU is multiplexed. Only an instance that they covered throughout has counts, which favours short ones. Totals are not scaled up.",
			units_share(event_counted_share(events->counters[0])).text);
}

void trace_note(struct document *document, const struct trace *trace)
{
	g_auto(GStrv) missing = header_describe_missing(trace->file.header);
	const struct prescan *prescan = &trace->prescan;

	if (trace_is_tail_sampled(trace))
		document_note(
			document,
			"The recording is tail-sampled: it has the slow instances and a few others. Its counts, totals and profiles are not those of the whole run, and it has no percentiles.");

	if (prescan->lost_markers)
		document_note(document, "The recording lost %s markers.",
			      units_count(prescan->lost_markers).text);
	for (char **line = missing; *line; line++)
		document_note(document, "The %s.", *line);
	if (prescan->lost_records)
		document_note(document, "The recording lost %s samples or other records.",
			      units_count(prescan->lost_records).text);
	multiplexing_note(document, &trace->events);
	if (trace->is_damaged)
		document_note(document, "The file is damaged. Only its readable part was used.");
	if (!prescan->has_spans && templates_join_texts(prescan->templates))
		document_note(
			document,
			"Phases whose texts differ only in their numbers are merged, with # for each number.");
	if (prescan->markers && !trace->events.has_switches)
		document_note(
			document,
			"Without context switches (--switch-events), on-CPU and off-CPU time cannot be separated.");
	if (trace->stacks.broken > trace->stacks.walked / 2)
		document_note(
			document,
			"%s of the stacks end after one frame, as in code without frame pointers. Try --call-graph dwarf.",
			units_share((double)trace->stacks.broken / (double)trace->stacks.walked)
				.text);
}
