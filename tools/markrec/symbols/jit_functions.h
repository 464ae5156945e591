/* SPDX-License-Identifier: GPL-2.0 */
/* A JIT compiles a function many times, and each time has a symbol. These are the functions. */
#ifndef MARKREC_SYMBOLS_JIT_FUNCTIONS_H
#define MARKREC_SYMBOLS_JIT_FUNCTIONS_H

#include "symbols/source.h"

struct jit_functions;

struct jit_functions *jit_functions_new(void);
void jit_functions_free(struct jit_functions *functions);

/* Returns one frame for all the symbols of a function. The name must stay at its address. */
const struct source_frame *jit_functions_frame(struct jit_functions *functions, const char *symbol);

#endif
