/* SPDX-License-Identifier: GPL-2.0 */
/* A set of structs that each start with a struct key, and are made on first use. */
#ifndef MARKREC_ANALYSIS_KEYED_H
#define MARKREC_ANALYSIS_KEYED_H

#include <glib.h>

/* Compared as pointers. */
struct key {
	const void *part[3];
};

#define KEYED_RECENT 16

struct keyed {
	GHashTable *index;
	GPtrArray *all; /* in the order that they were made */
	size_t size;
	struct key *recent[KEYED_RECENT]; /* most lookups are of a few keys, and end here */
};

#define KEY(...) ((struct key){ { __VA_ARGS__ } })

void keyed_init(struct keyed *keyed, size_t size, GDestroyNotify destroy);
void keyed_release(struct keyed *keyed);

/* Returns the struct with that key, which is otherwise zeroed if it is new. */
void *keyed_get(struct keyed *keyed, struct key key);
void *keyed_find(const struct keyed *keyed, struct key key);

#endif
