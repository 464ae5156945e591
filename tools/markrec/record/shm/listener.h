/* SPDX-License-Identifier: GPL-2.0 */
/* Listens in a runtime directory for the connections by which programs send their rings. */
#ifndef MARKREC_RECORD_SHM_LISTENER_H
#define MARKREC_RECORD_SHM_LISTENER_H

#include <glib.h>
#include <stdbool.h>

#include "proto/ring.h"
#include "record/runtime_dir.h"

struct listener {
	struct runtime_dir dir;
	GArray *waiting; /* struct connection: the peers that have yet to send their ring */
	uint64_t accepted;
	uint64_t refused;
};

struct ring_request {
	struct ring_hello hello;
	int fd; /* the caller closes it */
	uint64_t serial; /* rises in the order of connecting, which may not be that of arrival */
	pid_t pid; /* as the kernel vouches for it, in our namespace */
};

/* listener_close() must follow, even after an error. */
int listener_open(struct listener *listener, enum ring_clock clock, uint32_t chunks);
void listener_close(struct listener *listener);

/* Appends a struct ring_request for each ring that has come. Returns whether more may be queued. */
bool listener_collect(struct listener *listener, GArray *requests);

/* Tells the programs to stop marking. */
void listener_stop(const struct listener *listener);

#endif
