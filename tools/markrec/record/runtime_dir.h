/* SPDX-License-Identifier: GPL-2.0 */
/* A private folder where launched programs find us: a status file that they map, and a socket. */
#ifndef MARKREC_RECORD_RUNTIME_DIR_H
#define MARKREC_RECORD_RUNTIME_DIR_H

#include <stddef.h>
#include <sys/types.h>

struct doorway {
	char *dir;
	int status_fd; /* we never map it, so a program that shrinks it cannot make us fault */
	int socket_fd; /* listening, and not blocking */
};

/* The purpose is for messages. doorway_close() must follow, even after an error. */
int doorway_open(struct doorway *doorway, const char *purpose, const void *status, size_t size);
void doorway_close(struct doorway *doorway);

/* Returns a connection's pid if it is this user's and we can see it, or else 0. */
pid_t doorway_trusted_peer(int connection);

#endif
