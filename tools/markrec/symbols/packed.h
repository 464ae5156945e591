/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The symbols of a packed file: for each DSO, the result of each lookup that its records lead to.
 * They do not depend on where a name came from. Documentation/architecture.md has the layout.
 */
#ifndef MARKREC_SYMBOLS_PACKED_H
#define MARKREC_SYMBOLS_PACKED_H

#include "symbols/identity.h"
#include "symbols/source.h"

struct packed_result {
	const struct symbol *symbol; /* or NULL */
	const struct source_frame *frame; /* the innermost, or NULL */
};

struct packed;
struct packed_dso;

struct packed *packed_new(void);
void packed_free(struct packed *packed);

/* Adds an empty DSO if there is none. */
struct packed_dso *packed_dso(struct packed *packed, const char *name,
			      const struct file_identity *identity);

/* Why the DSO had no symbols, or NULL. */
const char *packed_problem(const struct packed_dso *dso);
void packed_set_problem(struct packed_dso *dso, const char *problem);

/*
 * The time only matters for an offset whose result changes, as in a JIT's memory. Results are added in
 * time order, and must outlive packed_save().
 */
void packed_add(struct packed_dso *dso, uint64_t offset, uint64_t time,
		struct packed_result result);
struct packed_result packed_find(const struct packed_dso *dso, uint64_t offset, uint64_t time);

/* Returns the feature section, or NULL if readers would refuse it for its size. */
GBytes *packed_save(const struct packed *packed);

/* A section that cannot be read gets a note, and gives no names. */
struct packed *packed_load(GBytes *section);

#endif
