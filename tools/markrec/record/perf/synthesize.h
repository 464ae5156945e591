/* SPDX-License-Identifier: GPL-2.0 */
/* What readers need to name tasks and addresses, beyond the records that the kernel writes. */
#ifndef MARKREC_RECORD_PERF_SYNTHESIZE_H
#define MARKREC_RECORD_PERF_SYNTHESIZE_H

#include "perfdata/writer.h"
#include "record/perf/mapped_files.h"

/* Says in the header which machine and kernel this is. */
void synthesize_origin(struct header *header);

/* Writes the mappings of the kernel and its modules if events sample them. Returns whether they do. */
bool synthesize_kernel(struct writer *writer, struct header *header);
void synthesize_kernel_mappings(struct writer *writer, struct header *header);

/* Writes the name that a thread has now, unless it has gone. */
void synthesize_name(struct writer *writer, uint32_t pid, uint32_t tid, uint64_t time);

/* Writes the names and mappings that a running process has, with time 0. */
void synthesize_process(struct writer *writer, struct mapped_files *files, pid_t pid,
			bool wants_data);

#endif
