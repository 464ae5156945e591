/* SPDX-License-Identifier: GPL-2.0 */
/* The /tmp/perf-PID.map in which a just-in-time compiler names the code that it has made. */
#ifndef MARKREC_SYMBOLS_JIT_H
#define MARKREC_SYMBOLS_JIT_H

#include <stdbool.h>

#include "symbols/symtab.h"

/* Whether a mapping with this name is anonymous memory, and so may hold JIT code. */
bool jit_is_anon_mapping(const char *mapping);

/* Adds the functions, each at its address, and closes the descriptor. */
void jit_load_symbols(int fd, struct symtab *symtab);

#endif
