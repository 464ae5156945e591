/* SPDX-License-Identifier: GPL-2.0 */
/* From the name that a user gives to the functions that it means. */
#ifndef MARKREC_SYMBOLS_SITES_LOOKUP_H
#define MARKREC_SYMBOLS_SITES_LOOKUP_H

#include "symbols/sites/definitions.h"

/*
 * These take the loaded binaries to search, and append struct definition pointers, one for each
 * address. lookup_name() gives one function and its clones. It returns -ENOENT without a
 * diagnostic, since the name may yet be a glob.
 */
int lookup_name(const GPtrArray *binaries, const char *name, GPtrArray *found);
void lookup_glob(const GPtrArray *binaries, const char *glob, GPtrArray *found);

/* Whether the symbol is the glob's, by its demangled name or by its own. */
bool lookup_glob_matches(struct definition *function, const char *glob);

/* Suggests the names that are nearest to one that was not found. Returns whether there are any. */
bool lookup_suggest_nearest(const GPtrArray *binaries, const char *name);

/*
 * Takes the whole functions of one binary that have one definition_name(). Returns for each the
 * shortest name by which lookup_name() finds it there, or else its address.
 */
GStrv lookup_spell(const GPtrArray *namesakes);

#endif
