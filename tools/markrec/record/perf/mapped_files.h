/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that the watched processes map. Each mapping gets its file's build id, and the files in
 * which samples fall go into the build-id cache. A file is opened as its process sees it, since a
 * container's path leads to another file here, and a deleted file's path to none.
 */
#ifndef MARKREC_RECORD_PERF_MAPPED_FILES_H
#define MARKREC_RECORD_PERF_MAPPED_FILES_H

#include "perfdata/header.h"

struct mapped_files;

struct mapped_files *mapped_files_new(struct header *header);
void mapped_files_free(struct mapped_files *files);

/* Turns caching on. With keeps_all, for stacks that are unwound later, a file needs no sample. */
void mapped_files_use_cache(struct mapped_files *files, bool keeps_all);

/* Puts the build id into a record that lacks it. The time is the record's, or 0 if it is synthesized. */
void mapped_files_see_mapping(struct mapped_files *files, struct mmap2_record *record,
			      uint64_t time);

/* Takes a sample with SAMPLE_TYPE_BASE, as the kernel wrote it. */
void mapped_files_see_sample(struct mapped_files *files, const struct sample_head *sample,
			     uint64_t sample_type);

/* Call after each pass over the rings. It opens the files, and leaves the copying to a thread. */
void mapped_files_end_pass(struct mapped_files *files, uint64_t now);

/* Waits for the copying, and notes what could not be kept. */
void mapped_files_finish(struct mapped_files *files);

#endif
