/* SPDX-License-Identifier: GPL-2.0 */
/* One DSO's symbols, looked up by address. */
#ifndef MARKREC_SYMBOLS_SYMTAB_H
#define MARKREC_SYMBOLS_SYMTAB_H

#include <stdbool.h>
#include <stdint.h>

/* In rising order of preference. */
enum symbol_binding {
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_GLOBAL,
};

struct symbol {
	uint64_t start;
	uint64_t size; /* 0 when adding: up to the next symbol */
	const char *name;
	enum symbol_binding binding;
	bool is_demangled; /* private to symtab.c */
};

struct symtab;

struct symtab *symtab_new(void);
void symtab_free(struct symtab *symtab);

/* Copies the name. */
void symtab_add(struct symtab *symtab, struct symbol symbol);

/* No symbol without a size reaches past this address. */
void symtab_add_end(struct symtab *symtab, uint64_t address);

/* Follows the last symtab_add(). Of several names for one address, keeps the name that perf shows. */
void symtab_sort(struct symtab *symtab);

/* C++ and Rust names come demangled, without their parameters. */
const struct symbol *symtab_find(struct symtab *symtab, uint64_t address);

/* Returns such a name for g_free(), or NULL if this one is not mangled. */
char *symbol_demangle(const char *name);

#endif
