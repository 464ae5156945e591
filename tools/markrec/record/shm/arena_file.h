/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The file of an arena that markrec offers to a running process. It is in that process's own
 * ARENA_DIRECTORY, in a directory that others cannot list. Whoever knows its random name may open
 * it, so the process can still change its user.
 */
#ifndef MARKREC_RECORD_SHM_ARENA_FILE_H
#define MARKREC_RECORD_SHM_ARENA_FILE_H

#include "proto/control.h"
#include "record/shm/remote.h"

struct arena_file {
	int parent; /* the process's ARENA_DIRECTORY */
	int fd; /* locked, which shows that its recorder is alive */
	struct control_offer offer;
};

/* Creates an empty file. After an error there is nothing to remove. */
int arena_file_create(struct arena_file *file, const struct remote *remote);
void arena_file_remove(struct arena_file *file);

/* How much more an arena may take, so that most of the file system is left to others. */
uint64_t arena_file_room(const struct arena_file *file);

/* Whether a recorder that is alive made this earlier offer. If not, it removes the file. */
bool arena_file_check_earlier(const struct remote *remote, const struct control_offer *offer);

#endif
