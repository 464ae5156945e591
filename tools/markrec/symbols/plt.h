/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_SYMBOLS_PLT_H
#define MARKREC_SYMBOLS_PLT_H

#include <gelf.h>

#include "symbols/symtab.h"

/* Adds NAME@plt for each stub that calls another object, since no symbol table has those. */
void plt_add_symbols(Elf *elf, struct symtab *symtab);

#endif
