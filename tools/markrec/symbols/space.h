/* SPDX-License-Identifier: GPL-2.0 */
/* An address space: what a process, or the kernel, has mapped where. */
#ifndef MARKREC_SYMBOLS_SPACE_H
#define MARKREC_SYMBOLS_SPACE_H

#include "symbols/object.h"

struct location {
	struct object *object; /* NULL if nothing is mapped there */
	const struct symbol *symbol; /* NULL if unknown */
	uint64_t offset; /* from the symbol, or else from the object, or else the address */
};

struct space;

/* A copy of the parent, which may be NULL. */
struct space *space_new(struct space *parent);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);

/* perf records no unmapping: a new mapping replaces what it covers. */
void space_map(struct space *space, uint64_t start, uint64_t size, struct object *object,
	       uint64_t offset);
struct location space_locate(const struct space *space, uint64_t address);

/* Returns the object at an address, and gives the offset into it; or NULL. */
struct object *space_object(const struct space *space, uint64_t address, uint64_t *offset);

/* A number that no other space has, and that changes when a mapping replaces another. */
uint64_t space_layout(const struct space *space);

#endif
