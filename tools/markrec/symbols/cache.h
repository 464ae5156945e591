/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's build-id cache, in ~/.debug or $PERF_BUILDID_DIR. An entry is a directory NAME/BUILD-ID,
 * with a symbolic link to it under .build-id.
 *
 * A build id is only a file's own claim. So no entry is ever overwritten. A file that belongs to
 * another user is kept apart, without a link, where it stands for nothing at any other path.
 */
#ifndef MARKREC_SYMBOLS_CACHE_H
#define MARKREC_SYMBOLS_CACHE_H

#include "perfdata/header.h"

/* The files of an entry. markrec keeps a kernel's vDSO beside its kallsyms. */
#define CACHE_ELF "elf"
#define CACHE_DEBUG "debug"
#define CACHE_KALLSYMS "kallsyms"
#define CACHE_VDSO "vdso"

struct cache_key {
	const char *name; /* the path that was mapped, or KERNEL_DSO */
	const struct build_id *id;
	const char *file;
};

/* Each of these four returns a path for g_free(), or NULL. */

/* There is none without a home, if it is set to /dev/null, or if other users can write to it. */
char *cache_directory(void);

/* Only the second of these finds another user's file. */
char *cache_find_trusted(const struct cache_key *key);
char *cache_find(const struct cache_key *key);

/* DIRECTORY/.build-id/ab/cdef, as in the cache and in /usr/lib/debug. */
char *build_id_path(const char *directory, const struct build_id *id);

/* Whether adding fd would be of no use. */
bool cache_has(const struct cache_key *key, int fd);

/* Copies fd from its start. Returns -ESTALE if an ELF file no longer has the key's build id. */
int cache_add(const struct cache_key *key, int fd);

#endif
