/* SPDX-License-Identifier: MIT */
/* A recorder's runtime directory, which holds a status file and a socket. Calls clobber errno. */
#ifndef PERFMARK_LIB_RUNTIME_DIR_H
#define PERFMARK_LIB_RUNTIME_DIR_H

#include <signal.h>
#include <stdbool.h>
#include <sys/un.h>

/* Returns the status, mapped shared, or NULL. */
void *perfmark_runtime_dir_map(const char *runtime_dir, size_t size);

bool perfmark_runtime_dir_address(const char *runtime_dir, struct sockaddr_un *address);

/* Returns a socket that does not block, or a negative errno. */
int perfmark_runtime_dir_connect(const struct sockaddr_un *address);

/* For work that a signal handler must not abandon with siglongjmp(), which would leak descriptors. */
void perfmark_signals_block(sigset_t *before);

#endif
