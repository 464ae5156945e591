/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set of mappings that do not overlap, as a tree whose copies share their nodes. So a fork costs
 * nothing, and a change takes time and memory by the logarithm of the size. NULL is the empty set.
 */
#ifndef MARKREC_SYMBOLS_MAPPINGS_H
#define MARKREC_SYMBOLS_MAPPINGS_H

#include <glib.h>
#include <stdint.h>

enum mapping_kind {
	MAPPING_OTHER,
	MAPPING_ANONYMOUS, /* code that no file holds */
	MAPPING_LIBRARY, /* a file's code */
	MAPPING_PROGRAM, /* the same, for the first file that the process mapped */
};

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
	void *saved; /* a GRcBox that the pieces of a split mapping share, or NULL */
	enum mapping_kind kind;
};

struct mappings;

struct mappings *mappings_ref(struct mappings *set);
void mappings_unref(struct mappings *set);

/* The mapping, which must not be empty, replaces whatever it covers. Copies of the set stay as is. */
void mappings_insert(struct mappings **set, struct mapping added);

/* The first mapping that ends after the address, and the last that starts before it; or NULL. */
const struct mapping *mappings_next(const struct mappings *set, uint64_t address);
const struct mapping *mappings_previous(const struct mappings *set, uint64_t address);

#endif
