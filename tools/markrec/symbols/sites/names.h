/* SPDX-License-Identifier: GPL-2.0 */
/* What symbols' names mean, and which names are near one that was mistyped. */
#ifndef MARKREC_SYMBOLS_SITES_NAMES_H
#define MARKREC_SYMBOLS_SITES_NAMES_H

#include <glib.h>
#include <stdbool.h>

/* What a compiler's suffix says about a function. A later kind overrides an earlier one. */
enum clone_kind {
	CLONE_NONE,
	CLONE_RENAMED, /* .lto_priv.0, .llvm.123 */
	CLONE_CHANGED, /* .constprop.0, .isra.0: its arguments are not the original's */
	CLONE_PART, /* .part.0: the rest of a function whose first tests are inlined */
	CLONE_COLD, /* .cold: no function, but the unlikely blocks of one */
};

/* Also gives the length of the name without those suffixes. */
enum clone_kind name_clone_kind(const char *symbol, size_t *length);

/* Returns a string for g_free(), without a clone's suffix, ABI tags, or Rust's hash and type arguments. */
char *name_demangle(const char *symbol, bool with_parameters);

/* "get" for "shop::Cart<int>::get<2>(int)". Returns a string for g_free(). */
char *name_last_component(const char *name);
bool name_equal_but_for_spaces(const char *a, const char *b);

/* Queues "NAME@FILE", quoted for a shell, as a remedy. The file and the remark may be NULL. */
void name_suggest(const char *name, const char *file, const char *remark);

#define NEAREST_MAX 5

/* The nearest of the names that are offered, if any is near at all. */
struct nearest {
	const char *wanted;
	char *last; /* its last component */
	unsigned int distance, count;
	struct {
		char *name;
		const void *item;
	} best[NEAREST_MAX];
};

struct nearest nearest_to(const char *wanted);
void nearest_release(struct nearest *nearest);
void nearest_offer(struct nearest *nearest, const char *name, const void *item);

#endif
