/* SPDX-License-Identifier: GPL-2.0 */
/* Asks DWARF whether a function was inlined. */
#ifndef MARKREC_SYMBOLS_SITES_INLINED_H
#define MARKREC_SYMBOLS_SITES_INLINED_H

#include "symbols/sites/binary.h"

/*
 * Returns the name of a function into which the named one was inlined, for g_free(). Returns NULL
 * if there is none, or if the binary's .debug_info is larger than the limit.
 */
char *inlined_find_caller(struct binary *binary, const char *name, uint64_t size_limit);

#endif
