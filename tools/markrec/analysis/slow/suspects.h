/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up who each slow instance waited for, and what the same threads do in normal instances. */
#ifndef MARKREC_ANALYSIS_SLOW_SUSPECTS_H
#define MARKREC_ANALYSIS_SLOW_SUSPECTS_H

#include "analysis/blame.h"
#include "analysis/slow/label_kinds.h"
#include "analysis/trace.h"

/* A way to divide the time that is blamed on a suspect. */
enum aspect {
	ASPECT_TOTAL,
	ASPECT_STATE, /* what: an enum slice_state */
	ASPECT_SAMPLED, /* the time that all its samples stand for */
	ASPECT_THREAD, /* what: a tid */
	ASPECT_FUNCTION, /* what: a struct function, in samples */
	ASPECT_SPAN, /* what: a struct name */
	ASPECT_SITE, /* what: the struct call_path where it was blocked */
	ASPECT_SOURCE, /* what: the enum waker_kind that ended its own wait */
	/* Each of these is the first of one for each enum span_role. */
	ASPECT_ROLE, /* what: a span's struct name */
	ASPECT_LABEL = ASPECT_ROLE + SPAN_ROLE_COUNT, /* what: a struct label_chain of one link */
	ASPECT_LABEL_KIND = ASPECT_LABEL + SPAN_ROLE_COUNT, /* the same, with a template */
};

/* One aspect of a suspect, which is the threads with one name, or something that is no thread. */
struct suspect {
	struct key key;
	enum blame_kind kind;
	enum waker_kind source; /* for BLAME_SOURCE */
	const struct name *comm; /* or NULL */
	enum aspect aspect;
	const void *what;
	const struct suspect *total; /* the same suspect's ASPECT_TOTAL */
	bool is_statement; /* a label that says what kind of work it was, and is no mere id */
	uint32_t pid; /* for ASPECT_THREAD */
	unsigned int depth; /* of a function or a span: how many were outside it, when last seen */
	double normal_ns; /* for ASPECT_TOTAL, over the probed instances */
	uint64_t seen_in; /* for the baseline: in how many probed instances it was under way */

	uint64_t last_mark; /* so that one stack or probe counts once */
	unsigned int slot; /* its index among the shares that are being made */
};

/* One slow instance's time on a suspect. */
struct share {
	struct suspect *suspect;
	double ns;
};

/* Those of one group of instances. A zeroed struct has none. */
struct suspects {
	struct intern_set all;
	uint64_t probes; /* how many normal instances were looked at */
	uint64_t mark;
	const struct suspects *baseline; /* of all groups together */
	const struct label_kinds *label_kinds;
	double ns_per_sample;
	bool ignores_preemption;
};

void suspects_release(struct suspects *suspects);

/* These take a normal instance as it ends: what it waited for, and what is under way beside it. */
void suspects_probe(struct suspects *suspects, struct trace *trace,
		    const struct instance *instance);
void suspects_probe_baseline(struct suspects *baseline, const struct trace *trace,
			     const struct instance *instance);

/* Returns a slow instance's struct share. The history should reach BLAME_LOOKAHEAD_NS beyond it. */
GArray *suspects_blame(struct suspects *suspects, struct trace *trace,
		       const struct instance *instance, double sampled_ns);

/* The share of normal instances that ended while that thread, function or span was under way. */
double suspect_baseline(const struct suspects *suspects, const struct suspect *suspect);

#endif
