/* SPDX-License-Identifier: GPL-2.0 */
/* Listens in a runtime directory for the connections by which programs send arenas and rings. */
#ifndef MARKREC_RECORD_SHM_LISTENER_H
#define MARKREC_RECORD_SHM_LISTENER_H

#include <glib.h>
#include <stdbool.h>

#include "proto/arena.h"
#include "record/runtime_dir.h"

struct listener {
	struct runtime_dir dir;
	struct arena_status *status; /* mapped; NULL after an error */
	GArray *waiting; /* struct connection: the peers that have yet to send their memory */
	uint64_t accepted;
};

struct ring_request {
	union {
		struct ring_hello hello;
		struct arena_hello arena; /* if the version says so */
	};
	int fd; /* the caller closes it; a negative errno if the peer sent anything else */
	uint64_t serial; /* rises in the order of connecting, which may not be that of arrival */
	pid_t pid; /* as the kernel vouches for it, in our namespace, or 0 */
	bool is_own_user;
};

/* chunks is for rings of version 1. listener_close() must follow, even after an error. */
int listener_open(struct listener *listener, const struct arena_terms *terms, uint32_t chunks);
void listener_close(struct listener *listener);

/* Tells the process's descendants that they are wanted, whatever their environment and user. */
void listener_add_root(struct listener *listener, pid_t pid);

/* Appends a struct ring_request for each that has come. Returns whether more may be queued. */
bool listener_collect(struct listener *listener, GArray *requests);

/* Tells the programs to stop marking. */
void listener_stop(const struct listener *listener);

#endif
