/* SPDX-License-Identifier: GPL-2.0 */
/* A waterfall's steps. Only the weightiest of each kind are kept, and the rest are counted. */
#ifndef MARKREC_ANALYSIS_WATERFALL_STEPS_H
#define MARKREC_ANALYSIS_WATERFALL_STEPS_H

#include "analysis/wait.h"

enum step_kind {
	STEP_SPAN,
	STEP_WAIT,
	STEP_RUN, /* one thread's samples between two other steps */
	STEP_MARKER,
	STEP_KIND_COUNT
};

struct step {
	enum step_kind kind;
	uint32_t tid;
	uint64_t start;
	uint64_t end;
	uint64_t sequence; /* orders the steps that start together */
	struct instance *instance; /* a span's own, or the one that a marker is in; or NULL */
	union {
		struct {
			enum perfmark_kind kind;
			uint64_t value;
			const struct name *text;
		} marker;
		struct {
			uint64_t samples;
			GArray *costs;
		} run;
		struct {
			struct wait interval;
			const struct call_path *site; /* where it blocked, or NULL */
			const struct name *waker_comm; /* NULL unless a thread woke it */
			GPtrArray *blockers;
		} wait;
	};

	struct step *parent;
	GPtrArray *children; /* NULL without any */
	unsigned int depth;
};

/* The steps of one kind that were left out; for spans, those of one name. */
struct omission {
	union {
		struct key key;
		struct {
			const void *kind_key;
			const struct name *name;
		};
	};
	enum step_kind kind;
	uint64_t count;
	uint64_t ns;
	uint64_t samples;
};

struct steps {
	unsigned int limit;
	uint64_t added;
	GPtrArray *kept[STEP_KIND_COUNT];
	struct intern_set omissions;
};

void steps_init(struct steps *steps, unsigned int limit);
void steps_release(struct steps *steps);

/* Takes over what the step refers to. Any step of that kind may be freed by this. */
void steps_add(struct steps *steps, struct step step);

/* Leaves the longest spans and waits, the runs with the most samples, or the first markers. */
void steps_trim(struct steps *steps, enum step_kind kind);

/* By kind, and then the longest first. */
void steps_sort_omissions(struct steps *steps);

void step_free(struct step *step);

#endif
