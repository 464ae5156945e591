/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's symbols and modules. Addresses that are hidden from this user are 0. */
#ifndef MARKREC_SYMBOLS_KALLSYMS_H
#define MARKREC_SYMBOLS_KALLSYMS_H

#include "perfdata/header.h"
#include "symbols/symtab.h"

#define KALLSYMS "/proc/kallsyms"

struct kernel_module {
	char name[64]; /* in brackets, as kallsyms and perf have it */
	uint64_t start;
	uint64_t size;
};

struct build_id kernel_build_id(void);
struct build_id kernel_module_build_id(const struct kernel_module *module);
uint64_t kernel_symbol_address(const char *name);

/* The same for a copy of kallsyms. */
uint64_t kallsyms_address(const char *path, const char *name);

/* Returns an array of struct kernel_module. */
GArray *kernel_modules(void);

/* Returns the text of KALLSYMS, which takes the kernel a while to generate, or of a copy. */
char *kallsyms_read(const char *path);

/* Adds one module's functions, or with "" the kernel's own, each at its offset from base. */
void kallsyms_load(const char *text, const char *module, uint64_t base, struct symtab *symtab);

#endif
