/* SPDX-License-Identifier: GPL-2.0 */
/* A private directory where launched programs find us: a status file that they map, and a socket. */
#ifndef MARKREC_RECORD_RUNTIME_DIR_H
#define MARKREC_RECORD_RUNTIME_DIR_H

#include <stddef.h>
#include <sys/types.h>

struct runtime_dir {
	char *path;
	int status_fd; /* we never map it, so a program that shrinks it cannot make us fault */
	int socket_fd; /* listening, and not blocking */
};

/* The purpose is for messages. runtime_dir_close() must follow, even after an error. */
int runtime_dir_open(struct runtime_dir *dir, const char *purpose, const void *status, size_t size);
void runtime_dir_close(struct runtime_dir *dir);

/* Returns a connection's pid if the peer is this user's and in a visible pid namespace, or else 0. */
pid_t runtime_dir_trusted_peer(int connection);

#endif
