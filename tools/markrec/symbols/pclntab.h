/* SPDX-License-Identifier: GPL-2.0 */
/* The table of functions that Go's runtime needs for itself, and that stripping therefore leaves. */
#ifndef MARKREC_SYMBOLS_PCLNTAB_H
#define MARKREC_SYMBOLS_PCLNTAB_H

#include <gelf.h>

#include "symbols/symtab.h"

/* Adds the functions of a stripped Go program by their file offsets, and nothing for other files. */
void pclntab_add_symbols(Elf *elf, struct symtab *symtab);

#endif
