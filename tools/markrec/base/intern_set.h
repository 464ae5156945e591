/* SPDX-License-Identifier: GPL-2.0 */
/* A set of structs that each start with a struct key, and are created on first use. */
#ifndef MARKREC_BASE_INTERN_SET_H
#define MARKREC_BASE_INTERN_SET_H

#include <glib.h>

/* Compared as pointers. */
struct key {
	const void *field[3];
};

#define INTERN_SET_RECENT 16

struct intern_set {
	GHashTable *index;
	GPtrArray *all; /* in order of creation */
	size_t size;
	struct key *recent[INTERN_SET_RECENT]; /* a cache: most lookups are of a few keys */
};

#define KEY(...) ((struct key){ { __VA_ARGS__ } })

void intern_set_init(struct intern_set *set, size_t size, GDestroyNotify destroy);
void intern_set_release(struct intern_set *set);

/* Returns the struct with that key. A new struct is zeroed, apart from its key. */
void *intern_set_get(struct intern_set *set, struct key key);
void *intern_set_find(const struct intern_set *set, struct key key);

#endif
