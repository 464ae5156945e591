/* SPDX-License-Identifier: GPL-2.0 */
/* A differential flame graph: a tree of frames, each with its time in two sets of instances. */
#ifndef MARKREC_ANALYSIS_PLOT_FLAME_H
#define MARKREC_ANALYSIS_PLOT_FLAME_H

#include "analysis/stacks.h"

enum flame_side {
	FLAME_BEFORE, /* the normal instances, or the old runs */
	FLAME_AFTER,
	FLAME_SIDE_COUNT
};

enum node_kind {
	NODE_NONE,

	/* The roots. The last overlaps the one before. */
	NODE_ON_CPU,
	NODE_OFF_CPU,
	NODE_WAITED_FOR,

	/* Threads that were waited for, by their enum blame_kind. */
	NODE_WAKER,
	NODE_QUEUE,
	NODE_COINCIDENCE,
	NODE_CPU,

	/* Thread states. */
	NODE_BLOCKED,
	NODE_RUNNABLE,
	NODE_PREEMPTED,
	NODE_UNATTENDED,
	NODE_IDLE,
	NODE_UNRECORDED,

	NODE_FUNCTION,
	NODE_KERNEL_FUNCTION,
	NODE_KIND_COUNT
};

struct flame_node {
	struct key key;
	enum node_kind kind;
	const struct name *label; /* of a thread or a function; or else NULL */
	struct flame_node *parent;
	unsigned int depth;
	double ns[FLAME_SIDE_COUNT]; /* with all that it calls */

	double weight; /* the greatest change in it or beneath it */
	GPtrArray *children; /* those that are listed, or NULL */
};

/* Where some time goes: under a root, and perhaps under a thread and a state. */
struct flame_branch {
	enum node_kind root;
	enum node_kind thread;
	const struct name *comm;
	enum node_kind state;
};

struct flame {
	struct intern_set nodes;
	struct intern_table *labels; /* if not NULL, it gets a copy of each label */
	bool is_closed; /* time counts only for the nodes that there are */
};

void flame_init(struct flame *flame, struct intern_table *labels);
void flame_release(struct flame *flame);

/*
 * Without a stack, the time counts for the branch's own nodes. With one it counts only for the
 * frames, since a thread's state is measured, while its stacks may be sampled or missing.
 */
void flame_add(struct flame *flame, enum flame_side side, struct flame_branch branch,
	       const struct stack *stack, double ns);

void flame_scale(struct flame *flame, enum flame_side side, double factor);

/*
 * Returns each node before its children: the roots, and at most `limit` others that grew most, or
 * changed most in either direction. Call it once.
 */
GPtrArray *flame_list(struct flame *flame, unsigned int limit, bool takes_decreases);

#endif
