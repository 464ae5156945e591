/* SPDX-License-Identifier: MIT */
/* Finds the markrec that launched this program with gates, if any, and sends it requests. */
#ifndef PERFMARK_LIB_GATE_CLIENT_H
#define PERFMARK_LIB_GATE_CLIENT_H

#include <sys/un.h>

#include "proto/gate.h"

/* Constant after set-up. */
struct gate_client {
	struct gate_status *status;
	struct sockaddr_un address;
	struct gate_rules rules;
	long timeout_ms;
};

/* What one marker has left of the timeout. It is the timespec of the original ppoll system call. */
struct gate_timeout {
	long seconds;
	long nanoseconds;
};

static inline struct gate_timeout gate_client_timeout(const struct gate_client *client)
{
	return (struct gate_timeout){ client->timeout_ms / 1000,
				      client->timeout_ms % 1000 * 1000000 };
}

/* Returns NULL without gates. The first call looks them up. */
const struct gate_client *perfmark_gate_client_find(void);

static inline bool gate_client_is_recording(const struct gate_client *client)
{
	return __atomic_load_n(&client->status->recording, __ATOMIC_RELAXED);
}

/*
 * Returns 0 with a reply, and gives the descriptor that came with the reply, or -1. Clobbers errno.
 * The caller must block signals.
 */
int perfmark_gate_client_ask(const struct gate_client *client, struct gate_request request,
			     struct gate_timeout *left, struct gate_reply *reply, int *fd);

#endif
