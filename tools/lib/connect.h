/* SPDX-License-Identifier: MIT */
/* At load, finds the markrec that watches this process, and sends it an arena. Calls clobber errno. */
#ifndef PERFMARK_LIB_CONNECT_H
#define PERFMARK_LIB_CONNECT_H

#include <sys/types.h>
#include <sys/un.h>

#include "proto/arena.h"

struct connection {
	const struct arena_status *status; /* mapped for good */
	uid_t owner;
	struct sockaddr_un address;
};

bool perfmark_connection_find(struct connection *connection);

/* Creates an arena, sends it, and makes it the current one. */
int perfmark_connect(const struct connection *connection);

#endif
