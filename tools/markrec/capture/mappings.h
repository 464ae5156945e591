/* SPDX-License-Identifier: GPL-2.0 */
/* What readers need, beyond the kernel's own records, to turn addresses into names. */
#ifndef MARKREC_CAPTURE_MAPPINGS_H
#define MARKREC_CAPTURE_MAPPINGS_H

#include "perfdata/writer.h"

/* Keeps the build id of the file that a PERF_RECORD_MMAP2 names. */
void mappings_note_file(struct header *header, const struct mmap2_record *record);
void mappings_note_kernel(struct header *header);

/* Writes where the kernel and its modules lie. */
void mappings_write_kernel(struct writer *writer);

#endif
