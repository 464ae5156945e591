/* SPDX-License-Identifier: GPL-2.0 */
/* What readers need, beyond the kernel's own records, to turn addresses into names. */
#ifndef MARKREC_RECORD_PERF_MAPPINGS_H
#define MARKREC_RECORD_PERF_MAPPINGS_H

#include "perfdata/writer.h"

/* Keeps the build id of the file that a PERF_RECORD_MMAP2 names. */
void synthesize_build_id(struct header *header, const struct mmap2_record *record);

/* The same for a file below another root. Its path may be taken here, so the record holds the id. */
void embed_build_id(struct mmap2_record *record, const char *root);

void mappings_note_kernel(struct header *header);

/* Writes where the kernel and its modules lie. */
void mappings_write_kernel(struct writer *writer);

#endif
