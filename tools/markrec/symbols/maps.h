/* SPDX-License-Identifier: GPL-2.0 */
/* An address space: what a process, or the kernel, has mapped where. */
#ifndef MARKREC_SYMBOLS_MAPS_H
#define MARKREC_SYMBOLS_MAPS_H

#include "symbols/dso.h"

struct location {
	struct dso *dso; /* NULL if nothing is mapped there */
	const struct symbol *symbol; /* NULL if unknown */
	uint64_t offset; /* from the symbol, or else from the object, or else the address */
};

struct maps;

/* A copy of the parent, which may be NULL. */
struct maps *maps_new(struct maps *parent);
struct maps *maps_ref(struct maps *maps);
void maps_unref(struct maps *maps);

/* perf records no unmapping: a new mapping replaces what it covers. */
void maps_map(struct maps *maps, uint64_t start, uint64_t size, struct dso *dso, uint64_t offset);
struct location maps_locate(const struct maps *maps, uint64_t address);

/* Returns the object at an address, and gives the offset into it; or NULL. */
struct dso *maps_dso(const struct maps *maps, uint64_t address, uint64_t *offset);

/* A number that no other space has, and that changes when a mapping replaces another. */
uint64_t maps_layout(const struct maps *maps);

#endif
