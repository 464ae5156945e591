/* SPDX-License-Identifier: GPL-2.0 */
/* The programs, libraries and kernel parts that a recording maps. Symbols load on first use. */
#ifndef MARKREC_SYMBOLS_DSO_H
#define MARKREC_SYMBOLS_DSO_H

#include "perfdata/decode.h"
#include "symbols/symtab.h"

struct dso;
struct dsos;

struct dsos *dsos_new(const struct header *header);
void dsos_free(struct dsos *dsos);

/* Returns the object that a RECORD_MMAP maps, and the mapping's offset into it. */
struct dso *dsos_get(struct dsos *dsos, const struct record *mmap, uint64_t *offset);

const char *dso_name(const struct dso *dso);

/* Gives no name rather than a wrong one, and notes once why an object has none. */
const struct symbol *dso_symbol(struct dso *dso, uint64_t offset);

/* Returns a descriptor of its ELF file, if it has one that is as recorded, or an error. */
int dso_open(struct dso *dso);

#endif
