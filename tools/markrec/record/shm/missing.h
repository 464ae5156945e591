/* SPDX-License-Identifier: GPL-2.0 */
/* Names the processes whose markers a recording lacks, in numbers that nobody has counted. */
#ifndef MARKREC_RECORD_SHM_MISSING_H
#define MARKREC_RECORD_SHM_MISSING_H

#include "record/shm/tasks.h"

/* perf's records do not name a process that was running already, and it may exit. */
void missing_learn_name(struct process *process);

/* A process is named once, with its first reason. The remedy may be NULL. */
void missing_add(struct header *header, struct process *process, const char *remedy,
		 const char *fmt, ...) G_GNUC_PRINTF(4, 5);

#endif
