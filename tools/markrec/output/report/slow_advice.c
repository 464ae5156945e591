// SPDX-License-Identifier: GPL-2.0
#include "output/report/slow_advice.h"

bool cause_lacks_samples(const struct cause *cause, const struct trace *trace)
{
	return cause->kind == CAUSE_NONE && trace->prescan.ns_per_sample > 0 &&
	       cause->totals.samples < MIN_SAMPLES;
}

void advice_take_split(struct advice *advice, const struct split *split)
{
	advice->slow += split->slow->len;
	if (split->slow->len && split->normal.instances < MIN_NORMAL)
		advice->for_higher_threshold += split->count;
	else if (split->slow->len < MIN_SLOW)
		advice->for_lower_threshold += split->count;
}

void advice_take_cause(struct advice *advice, const struct cause *cause, const struct split *split,
		       const struct trace *trace)
{
	const double extra = split_own_extra_ns(split, &cause->totals) * cause->members->len;

	if (cause->kind == CAUSE_SAMPLING)
		advice->for_lower_frequency += MAX(extra, 1);
	if (cause_lacks_samples(cause, trace))
		advice->for_higher_frequency += MAX(extra, 1);
	if (cause->state == STATE_PREEMPTED)
		advice->preempted += cause->members->len;
}

void advice_note(struct document *document, const struct advice *advice)
{
	const bool wants_lower_threshold =
		advice->for_lower_threshold > advice->for_higher_threshold;

	if (wants_lower_threshold)
		document_note(document, "For more evidence, record more, or lower --above.");
	else if (advice->for_higher_threshold)
		document_note(document, "For more evidence, record more, or raise --above.");

	if (advice->for_higher_frequency > advice->for_lower_frequency)
		document_note(document, "For more samples, record for longer%s.",
			      advice->for_lower_frequency > 0 ? "" : ", or with a higher -F");
	else if (advice->for_lower_frequency > 0)
		document_note(document, "To see past the cost of sampling, try a lower -F%s.",
			      wants_lower_threshold ? "" : ", or a higher --above");

	if (2 * advice->preempted > advice->slow)
		document_note(
			document,
			"Most slow instances were preempted, and may crowd out other causes. --ignore-preemption leaves that time out.");
}
