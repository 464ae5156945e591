/* SPDX-License-Identifier: GPL-2.0 */
/* Every span's statistics, by its path in the tree of spans; the gauges; and the whole profile. */
#ifndef MARKREC_ANALYSIS_SPAN_TREE_H
#define MARKREC_ANALYSIS_SPAN_TREE_H

#include "analysis/aggregate.h"
#include "analysis/trace.h"

/* A recursion is one row, and so is each group. */
struct row {
	union {
		struct key key;
		struct {
			const struct name *name;
			const struct name *group;
			struct row *parent;
		};
	};
	enum span_kind kind; /* its first instance's, but SPAN_COMPLETE only if all are */
	uint64_t first_time;
	unsigned int depth;
	struct aggregate aggregate;
	GPtrArray *children; /* NULL without any */
};

struct gauge {
	union {
		struct key key;
		struct {
			const struct name *name;
			const struct name *group; /* of the span that it was set in */
		};
	};
	uint64_t count;
	int64_t min;
	int64_t max;
	long double sum;
};

enum tree_shape {
	TREE_NESTED,
	TREE_FLAT, /* a row for each name, and no profile */
};

struct span_tree {
	struct trace *trace;
	enum tree_shape shape;
	struct intern_set rows;
	unsigned int slot; /* where an open instance keeps its row */
	GPtrArray *in_order; /* each row, and then those under it, the longest first */
	struct intern_set gauges;
	GArray *profile; /* the costs of all samples */
	uint64_t samples_outside; /* of any span */
};

/* span_tree_release() must follow, even after an error. */
int span_tree_build(struct span_tree *tree, struct trace *trace, enum tree_shape shape);
void span_tree_release(struct span_tree *tree);

#endif
