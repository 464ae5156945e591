/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the watched processes that have the library but no arena, and offers them one through their
 * control blocks; see proto/control.h. It names those whose markers cannot be had.
 */
#ifndef MARKREC_RECORD_SHM_ATTACHER_H
#define MARKREC_RECORD_SHM_ATTACHER_H

#include "record/shm/arenas.h"

struct attacher;

/* With is_forced, it makes offers even to a process that has added a seccomp filter. */
struct attacher *attacher_new(struct arenas *arenas, const struct target *target, bool is_forced);
void attacher_free(struct attacher *attacher);

/* Makes offers to the processes that a running target has now. */
void attacher_start(struct attacher *attacher);

/* Takes perf's record of a mapping, which may be that of the library. */
void attacher_see_mapping(struct attacher *attacher, const struct mmap2_record *record);

/* The process has sent an arena by itself. */
void attacher_see_arena(struct process *process);

/* Looks at new processes, and with sweeps at all. Returns whether one needs another look soon. */
bool attacher_update(struct attacher *attacher, uint64_t now, bool sweeps);

/* Withdraws the offers that are still open. */
void attacher_stop(struct attacher *attacher);

/* Whether any process had the library. */
bool attacher_has_found_any(const struct attacher *attacher);

#endif
