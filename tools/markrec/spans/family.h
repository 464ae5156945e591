/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shell only waits while its commands work. So a span from "markrec mark" has a family: the
 * shell, and every thread that descends from a fork inside the span.
 */
#ifndef MARKREC_SPANS_FAMILY_H
#define MARKREC_SPANS_FAMILY_H

#include <glib.h>

/* Each sample visits its thread's families, so spans that nest deeper get none. */
#define MAX_FAMILY_DEPTH 64

struct span;

struct family {
	struct span *span; /* NULL once that has closed */
	struct family *outer; /* the shell's own, as the span began */
	unsigned int depth;
	unsigned int references;
	void *data; /* the matcher's client's */
};

/* Each of the families whose span is open, from that one outwards. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have parentheses. */
#define families_for_each(each, innermost) \
	for (struct family *each = family_open(innermost); each; each = family_open(each->outer))
/* NOLINTEND(bugprone-macro-parentheses) */

/* All of these take NULL too. */
static inline struct family *family_open(struct family *family)
{
	while (family && !family->span)
		family = family->outer;
	return family;
}

static inline struct family *family_ref(struct family *family)
{
	if (family)
		family->references++;
	return family;
}

static inline void family_unref(struct family *family)
{
	while (family && !--family->references) {
		struct family *outer = family->outer;

		g_free(family);
		family = outer;
	}
}

#endif
