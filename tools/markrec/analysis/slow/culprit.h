/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses, among the suspects of some slow instances, who most of their extra time was spent on. */
#ifndef MARKREC_ANALYSIS_SLOW_CULPRIT_H
#define MARKREC_ANALYSIS_SLOW_CULPRIT_H

#include "analysis/slow/split.h"

/* One of the culprit's spans, with the labels that it had for most of the time. */
struct culprit_span {
	const struct name *name; /* or NULL */
	unsigned int label_count;
	struct label labels[MAX_CHAIN_LABELS]; /* with a template, where the texts varied */
};

struct culprit {
	enum blame_kind kind;
	double ns; /* for each instance; 0 if there is no culprit */
	enum waker_kind source; /* what ended their wait, or the thread's own */

	const struct name *comm; /* NULL if it is no thread, and then so is all the rest */
	uint32_t pid; /* 0 if it is several processes */
	uint32_t tid; /* 0 if it is several threads */
	uint32_t top_pid; /* these two are of the thread with the most time */
	uint32_t top_tid;
	enum slice_state state; /* its state for most of that time */
	bool is_usual; /* it did only what it also does beside normal instances, so no work is named */
	const struct function *function; /* this and the next may be NULL */
	const struct call_path *site;
	struct culprit_span spans[SPAN_ROLE_COUNT];
};

/*
 * Takes struct slow_instance. Returns those of them that have one culprit, in their order, or NULL.
 * The state is their cause's. On the CPU, only steal time can be a culprit.
 */
GPtrArray *culprit_find(struct culprit *culprit, const struct split *split,
			const GPtrArray *members, enum thread_state state);

#endif
