/* SPDX-License-Identifier: GPL-2.0 */
/* Where programs find the recorder, and send their rings. */
#ifndef MARKREC_RECORD_SHM_LISTENER_H
#define MARKREC_RECORD_SHM_LISTENER_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "proto/ring.h"
#include "record/runtime_dir.h"

struct rendezvous {
	struct doorway doorway;
	GArray *waiting; /* struct connection: those that have yet to send their ring */
	uint64_t accepted;
	uint64_t refused;
};

struct offer {
	struct ring_hello hello;
	int fd; /* the taker closes it */
	uint64_t serial; /* rises in the order of connecting, which may not be that of arrival */
	pid_t pid; /* as the kernel vouches for it, in our namespace */
};

/* rendezvous_close() must follow, even after an error. */
int rendezvous_open(struct rendezvous *rendezvous, enum ring_clock clock, uint32_t chunks);
void rendezvous_close(struct rendezvous *rendezvous);

/* Appends a struct offer for each ring that has come. Returns whether more may be queued. */
bool rendezvous_collect(struct rendezvous *rendezvous, GArray *offers);

/* Tells the programs to stop marking. */
void rendezvous_stop(const struct rendezvous *rendezvous);

/* Returns how many markers had no ring, and gives the last reason as an errno. */
uint64_t rendezvous_lost(const struct rendezvous *rendezvous, int *reason);

#endif
