/* SPDX-License-Identifier: GPL-2.0 */
/* Where the extra time of one cause's instances went, and what else sets them apart. */
#ifndef MARKREC_ANALYSIS_SLOW_EVIDENCE_H
#define MARKREC_ANALYSIS_SLOW_EVIDENCE_H

#include "analysis/slow/causes.h"
#include "analysis/slow/visibility.h"

/* With fewer samples than this, profiles are not compared. */
#define MIN_SAMPLES 30

enum evidence_unit {
	UNIT_NONE, /* a label or a marker, which an instance has or lacks */
	UNIT_NS,
	UNIT_COUNT,
};

enum evidence_kind {
	EVIDENCE_FEATURE,
	EVIDENCE_STATE, /* all the time in one thread state */
	EVIDENCE_SAMPLING, /* the time that taking the samples took */
	EVIDENCE_SAME_CODE, /* the sampled time, where the profile keeps its shape */
	EVIDENCE_COUNTER,
};

struct evidence {
	enum evidence_kind kind;
	enum thread_state state; /* for EVIDENCE_STATE */
	const struct event *counter; /* for EVIDENCE_COUNTER */
	const struct function *function; /* or NULL */
	enum evidence_unit unit;
	bool is_counted; /* only for UNIT_COUNT */
	bool leads;
	bool is_clue; /* a named function that runs beside the unnamed code */
	double slow; /* for each instance */
	double normal;
	const struct span_feature *feature; /* if not NULL, then: */
	uint64_t touched; /* how many of the slow instances have it */
	double normal_touched; /* the share of the normal ones that do */
};

struct explanation {
	GArray *evidence; /* the cause; then time, the most first; labels, markers, counters */
	double extra_ns; /* for each instance */
	double own_extra_ns; /* the same, without preemption */
	double unexplained_ns;
	struct hidden_code hidden; /* what keeps the samples from naming the code */
	bool is_same_code; /* there are samples enough to say that the profile keeps its shape */
};

void explanation_init(struct explanation *explanation, const struct cause *cause,
		      const struct split *split, const struct trace *trace);
void explanation_release(struct explanation *explanation);

#endif
