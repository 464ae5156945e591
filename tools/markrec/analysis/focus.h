/* SPDX-License-Identifier: GPL-2.0 */
/* All about the spans with one name. */
#ifndef MARKREC_ANALYSIS_FOCUS_H
#define MARKREC_ANALYSIS_FOCUS_H

#include "analysis/figures.h"
#include "analysis/study.h"

/* The most that is kept of what happened inside one instance. */
#define MAX_HAPPENINGS 20

/* A marker or a span inside an instance. */
struct happening {
	uint64_t time;
	enum perfmark_kind kind;
	uint64_t value;
	uint64_t duration; /* a span's */
	GBytes *text;
};

struct happenings {
	GArray *first; /* struct happening: the first to end, not the first to start */
	uint64_t left_out;
};

struct focus_group {
	union {
		struct key key;
		const struct name *group;
	};
	struct figures figures;
	uint64_t least_slow; /* no shorter instance can be among the slowest */
	GPtrArray
		*slowest; /* struct instance, the slowest first; a view is its struct happenings */
};

struct focus {
	struct study *study;
	const struct name *name;
	unsigned int slowest_kept;
	struct intern_set groups; /* the longest first */
};

/* focus_release() must follow, even after an error. */
int focus_build(struct focus *focus, struct study *study, const char *name,
		unsigned int slowest_kept);
void focus_release(struct focus *focus);

struct bucket {
	uint64_t from;
	uint64_t until; /* not included */
	uint64_t count;
};

/* Returns struct bucket from the shortest duration to the longest, each wider by one factor. */
GArray *focus_histogram(const struct figures *figures);

#endif
