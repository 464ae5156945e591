/* SPDX-License-Identifier: GPL-2.0 */
/* The programs, libraries and kernel parts that a recording maps. Symbols load on first use. */
#ifndef MARKREC_SYMBOLS_OBJECT_H
#define MARKREC_SYMBOLS_OBJECT_H

#include "perfdata/decode.h"
#include "symbols/symtab.h"

struct object;
struct objects;

struct objects *objects_new(const struct header *header);
void objects_free(struct objects *objects);

/* Returns the object that a RECORD_MMAP maps, and the mapping's offset into it. */
struct object *objects_get(struct objects *objects, const struct record *mmap, uint64_t *offset);

const char *object_name(const struct object *object);

/* Gives no name rather than a wrong one, and notes once why an object has none. */
const struct symbol *object_symbol(struct object *object, uint64_t offset);

/* Returns a descriptor of its ELF file, if it has one that is as recorded, or an error. */
int object_open(struct object *object);

#endif
