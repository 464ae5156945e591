/* SPDX-License-Identifier: MIT */
/* A recorder's runtime directory, which holds a status file and a socket. Calls clobber errno. */
#ifndef PERFMARK_LIB_RUNTIME_DIR_H
#define PERFMARK_LIB_RUNTIME_DIR_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

/* Returns a descriptor, or -1. */
int perfmark_runtime_dir_open(const char *runtime_dir, const char *file, int access);

/* Returns the status, mapped shared, or NULL. */
void *perfmark_runtime_dir_map(const char *runtime_dir, size_t size);

bool perfmark_runtime_dir_address(const char *runtime_dir, struct sockaddr_un *address);

/* Returns a socket that does not block, or a negative errno. */
int perfmark_runtime_dir_connect(const struct sockaddr_un *address);

/* Sends either version's hello with a descriptor, if it is the owner who listens. */
int perfmark_runtime_dir_send(const struct sockaddr_un *address, uid_t owner, void *hello, int fd);

/* Sizes, seals and maps a memfd that is to be sent. */
int perfmark_memory_share(int fd, size_t size, void **memory);

/* For work that a signal handler must not abandon with siglongjmp(), which would leak descriptors. */
void perfmark_signals_block(sigset_t *before);

#endif
