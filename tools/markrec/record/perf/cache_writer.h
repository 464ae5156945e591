/* SPDX-License-Identifier: GPL-2.0 */
/* Copies a bounded amount into the build-id cache, on a thread, so that no disk delays a record. */
#ifndef MARKREC_RECORD_PERF_CACHE_WRITER_H
#define MARKREC_RECORD_PERF_CACHE_WRITER_H

#include "perfdata/header.h"

struct cache_writer;

/* Returns NULL if there is no cache. */
struct cache_writer *cache_writer_new(void);

/* Waits for the copying, and notes what was not kept. */
void cache_writer_free(struct cache_writer *writer);

/* Takes ownership of fd. */
void cache_writer_add_file(struct cache_writer *writer, const char *path, const struct build_id *id,
			   int fd);

/* Of each, only the first call does anything. */
void cache_writer_add_kallsyms(struct cache_writer *writer);
void cache_writer_add_vdso(struct cache_writer *writer);

/* Counts a file that could not be opened, unless the cache has it already. */
void cache_writer_miss(struct cache_writer *writer, const char *path, const struct build_id *id);
void cache_writer_skip(struct cache_writer *writer, const char *path, const char *why);

#endif
