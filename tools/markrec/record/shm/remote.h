/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Another process's memory and mappings, through /proc. All that is read there is the
 * process's own claim. The memory stays that of the program that ran at the opening, so after an
 * exec every access fails.
 */
#ifndef MARKREC_RECORD_SHM_REMOTE_H
#define MARKREC_RECORD_SHM_REMOTE_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "proto/control.h"
#include "record/shm/library_files.h"

struct remote {
	pid_t pid;
	pid_t tid; /* of a thread that is alive, which the main one may not be */
	int memory;
};

/* What a process has mapped. */
struct remote_libraries {
	GArray *blocks; /* uint64_t: where the control blocks are, if the memory is open */
	bool has_current;
	bool has_old; /* release 0.1, which has no block */
	bool has_device; /* the module's page */
};

/* Returns -ESRCH for a process that has exited or is the kernel's. remote_close() must follow. */
int remote_open(struct remote *remote, pid_t pid);
void remote_close(struct remote *remote);

/* Whether the memory is open, and its program still runs. */
bool remote_is_alive(const struct remote *remote);

bool remote_read(const struct remote *remote, uint64_t address, void *to, size_t size);
bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size);

/* Returns false if there is no block there whose library has set itself up. */
bool remote_read_block(const struct remote *remote, uint64_t address, struct control_block *block);

/* Looks at the files if the memory is not open. Returns false if the maps are hidden too. */
bool remote_find_libraries(const struct remote *remote, struct library_files *files,
			   struct remote_libraries *found);

/* Returns the most seccomp filters that a thread is under. Strict mode counts as the most. */
uint32_t remote_seccomp_filters(const struct remote *remote);

#endif
