/* SPDX-License-Identifier: GPL-2.0 */
/* A private directory where launched programs find markrec: a status file, and a socket. */
#ifndef MARKREC_RECORD_RUNTIME_DIR_H
#define MARKREC_RECORD_RUNTIME_DIR_H

#include <stdint.h>
#include <sys/types.h>

struct runtime_dir {
	char *path;
	char *published; /* a file's path, or NULL */
	int status_fd; /* never mapped here, so a program that shrinks it cannot cause a fault */
	int socket_fd; /* listening, and not blocking */
};

/* The purpose is for messages. runtime_dir_close() must follow, even after an error. */
int runtime_dir_open(struct runtime_dir *dir, const char *purpose, const void *status, size_t size);
void runtime_dir_close(struct runtime_dir *dir);

/*
 * Adds one more file, which all may read, and returns a descriptor for the caller to close. Root's
 * directory and socket are opened to other users too, since its programs may become any.
 */
int runtime_dir_publish(struct runtime_dir *dir, const char *name, const void *content,
			size_t size);

/* Sets a field of the status file. */
void runtime_dir_write(const struct runtime_dir *dir, off_t offset, uint32_t value);

/* Reads the status file, to which the programs can write anything. An error gives zeros. */
void runtime_dir_read(const struct runtime_dir *dir, void *status, size_t size);

/* Returns a connection's pid if the peer is this user's and in a visible pid namespace, or 0. */
pid_t runtime_dir_trusted_peer(int connection);

#endif
