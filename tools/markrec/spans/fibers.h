/* SPDX-License-Identifier: GPL-2.0 */
/* Where the matcher keeps the spans that a thread had open in a context as it left that context. */
#ifndef MARKREC_SPANS_FIBERS_H
#define MARKREC_SPANS_FIBERS_H

#include <glib.h>
#include <stdint.h>

struct span;

struct fiber_key {
	uint64_t context_id;
	uint32_t pid;
	uint32_t tid; /* that suspended it. A thread resumes its own first, so it never has two */
};

struct fiber {
	struct fiber_key key;
	struct span *top; /* the innermost. The outermost has no `outer` */
	uint64_t losses; /* the matcher's, as it was suspended */
	uint64_t missing; /* and its thread's */
	GList in_context;
	GList in_all;
};

struct fibers {
	GHashTable *by_key;
	GHashTable *by_context; /* several threads may have worked in a context at once */
	GQueue all; /* oldest first */
};

void fibers_init(struct fibers *fibers);

/* They must all have been removed. */
void fibers_release(struct fibers *fibers);

/* The key must be new. */
struct fiber *fibers_add(struct fibers *fibers, struct fiber_key key);
void fibers_remove(struct fibers *fibers, struct fiber *fiber);

/* These two return NULL if there is none. */
struct fiber *fibers_find(const struct fibers *fibers, struct fiber_key key);
struct fiber *fibers_oldest_in(const struct fibers *fibers, uint32_t pid, uint64_t context_id);

static inline struct fiber *fiber_next_in_context(const struct fiber *fiber)
{
	return fiber->in_context.next ? fiber->in_context.next->data : NULL;
}

#endif
