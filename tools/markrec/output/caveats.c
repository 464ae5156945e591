// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/caveats.h"
#include "output/units.h"

void figures_note(struct document *document, const struct study *study,
		  const struct figures *figures)
{
	static const char *const meanings[FLAW_INHERITED] = {
		[FLAW_DOUBLED] = "was begun again on its thread, and never ended",
		[FLAW_UNENDED] = "had not ended when the span around it did",
		[FLAW_OPEN] = "had not ended when its thread or the recording did",
		[FLAW_STRAY] = "is an end with no begin",
		[FLAW_DAMAGED] = "lacks some of its thread's markers",
		[FLAW_EARLY] = "began before the recording",
	};

	for (enum flaw flaw = FLAW_DOUBLED; flaw < FLAW_INHERITED; flaw++)
		if (figures->flaws[flaw])
			document_note(document, "An instance that is %s %s. It is in no figure.",
				      flaw_name(flaw), meanings[flaw]);
	if (figures->forked)
		document_note(
			document,
			"An instance that forked is in the figures, without its child's work.");
	if (figures->timed && figures->timed < figures->outermost)
		document_note(
			document,
			"Some instances' time on and off the CPU is not known, and is in no total.");
	if (study->events.counter_count && figures->counted &&
	    figures->counted < figures->outermost)
		document_note(document,
			      "Some instances' counters were not counted, and are in no total.");
}

void selection_put(struct document *document, const struct study *study)
{
	static const struct column columns[] = {
		{ NULL, "", PANEL_HEADING },
		{ "name", "SPAN", PANEL_FIRST },
		{ "threshold_ns", "SLOW ABOVE", PANEL_FIRST },
		{ "slow", "SLOW, ALL KEPT", PANEL_FIRST },
		{ "normal", "OTHERS", PANEL_FIRST },
		{ "normal_kept", "OF THOSE KEPT", PANEL_FIRST },
		{},
	};
	struct table *table;

	if (!study_is_selection(study))
		return;

	table = document_table(document, "selection", columns);
	array_for_each(const struct keep_rule, kept, study->file.header->keep_rules) {
		table_string(table, "This file is a selection, made by --keep-slow from:");
		table_string(table, kept->span);
		table_whole(table, CELL_TIME, kept->above_ns);
		table_whole(table, CELL_COUNT, kept->slow);
		table_whole(table, CELL_COUNT, kept->normal);
		table_whole(table, CELL_COUNT, kept->normal_kept);
	}
}

void study_note(struct document *document, const struct study *study)
{
	const struct survey *survey = &study->survey;

	if (study_is_selection(study))
		document_note(
			document,
			"The file is a selection of slow instances and a few others. Its counts, totals and profiles are not those of the whole run, and it has no percentiles.");

	if (survey->lost_markers)
		document_note(document, "The recording lost %s markers.",
			      units_count(survey->lost_markers).text);
	if (survey->lost_records)
		document_note(document, "The recording lost %s samples or other records.",
			      units_count(survey->lost_records).text);
	if (study->is_damaged)
		document_note(document,
			      "The file is damaged. This is of the part that could be read.");
	if (!survey->has_spans && patterns_join_texts(survey->patterns))
		document_note(
			document,
			"Phases whose texts differ only in their numbers are joined, with # for each.");
	if (survey->markers && !study->events.has_switches)
		document_note(
			document,
			"Without context switches (--switch-events), waiting cannot be told from working.");
	if (study->stacks.broken > study->stacks.walked / 2)
		document_note(
			document,
			"%s of the stacks end after one frame, as in code without frame pointers. Try --call-graph dwarf.",
			units_share((double)study->stacks.broken / (double)study->stacks.walked)
				.text);
}
