/* SPDX-License-Identifier: GPL-2.0 */
/* An address space: what a process, or the kernel, has mapped where. */
#ifndef MARKREC_SYMBOLS_MAPS_H
#define MARKREC_SYMBOLS_MAPS_H

#include "symbols/dso.h"

struct location {
	struct dso *dso; /* NULL if nothing is mapped there */
	const struct symbol *symbol; /* NULL if unknown */
	uint64_t offset; /* from the symbol, or else from the DSO, or else the address */
};

struct maps;

/* Starts as a copy of the parent, or empty if the parent is NULL. */
struct maps *maps_new(struct maps *parent);
void maps_free(struct maps *maps);

/* perf records no munmap(): a new mapping replaces whatever it covers. */
void maps_insert(struct maps *maps, uint64_t start, uint64_t size, struct dso *dso,
		 uint64_t offset);

/* The same for a process's RECORD_MMAP, except that text moved onto huge pages stays its file's. */
void maps_add(struct maps *maps, const struct record *record, struct dso *dso, uint64_t offset);

/*
 * In place of maps_add(): keeps a copy of the record, which must be aligned, and no DSO. The many
 * mappings of a JIT are merged, so that they take no more memory as time passes.
 */
void maps_add_record(struct maps *maps, const struct record *record);

/* Returns those records, oldest first, except the ones that later mappings cover entirely. */
GPtrArray *maps_records(const struct maps *maps);

struct location maps_locate(const struct maps *maps, uint64_t address);

/* Returns the DSO at an address, or NULL, and gives the offset into the DSO. */
struct dso *maps_dso(const struct maps *maps, uint64_t address, uint64_t *offset);

/* A number that no other address space has, and that changes when a file's mapping is replaced. */
uint64_t maps_layout(const struct maps *maps);

#endif
