/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the flight recorder's records to a file in steps, so that rings are drained in between. */
#ifndef MARKREC_RECORD_KEEP_SNAPSHOT_H
#define MARKREC_RECORD_KEEP_SNAPSHOT_H

#include "record/keep/chunk_queue.h"
#include "symbols/machine.h"

struct snapshot;

/* The file is OUTPUT.TIME. snapshot_free() must follow, even after an error. */
int snapshot_start(struct snapshot **result, const char *output, const struct header *header,
		   const struct machine *machine, const struct chunk_queue *records);

/* Returns 1 while there is more to write, then 0; or an error. */
int snapshot_advance(struct snapshot *snapshot);

/* Hard-links OUTPUT to the finished file, and tells the user. The first moves OUTPUT to OUTPUT.old. */
void snapshot_publish(const struct snapshot *snapshot, const char *output, bool is_first,
		      const char *reason);

/* Also deletes an unfinished file. */
void snapshot_free(struct snapshot *snapshot);

#endif
