/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the files that a recording mapped: under --symfs, at their paths, in the build-id cache, and
 * last of all on a debuginfod server. The settings hold for the whole process, as libdw's own do.
 */
#ifndef MARKREC_SYMBOLS_STORE_H
#define MARKREC_SYMBOLS_STORE_H

#include <elfutils/libdwfl.h>

#include "symbols/identity.h"

/* The directory's name must outlive all lookups. */
int store_use_symfs(const char *directory);

/* With NULL, the servers are those of $DEBUGINFOD_URLS. */
int store_use_debuginfod(const char *urls);

/* Precedes the first use of libdw, which would otherwise download files without being asked. */
void store_prepare(void);

/* Returns the path of a file that is the one mapped at name, for g_free(); or NULL, and why. */
char *store_find(const char *name, const struct file_identity *identity, const char **problem);

/* For dwfl_begin(): these look for a debug file under --symfs and in the cache too. */
extern const Dwfl_Callbacks store_callbacks;

#endif
