/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder's end of proto/gate.h. */
#ifndef MARKREC_RECORD_GATES_SERVER_H
#define MARKREC_RECORD_GATES_SERVER_H

#include "proto/gate.h"
#include "record/poll_set.h"
#include "record/runtime_dir.h"

struct gate_server {
	struct runtime_dir dir; /* its path is GATE_ENVIRONMENT's value */
	GArray *connections; /* int: the peers that have yet to send their request */
	bool is_full; /* so polling the socket would return at once */
};

struct gate_call {
	struct gate_request request;
	pid_t pid; /* as the kernel vouches for it, in our namespace */
	int connection;
};

/* gate_server_free() must follow, even after an error. Freeing wakes any waiting program. */
int gate_server_open(struct gate_server **result, const struct gate_rules *rules);
void gate_server_free(struct gate_server *server);

void gate_server_add_fds(const struct gate_server *server, struct poll_set *polls);

/* Appends a struct gate_call for each request that has come. Each must be answered. */
void gate_server_collect(struct gate_server *server, GArray *calls);

/* The descriptor may be -1. Returns false if the caller has given up. */
bool gate_server_answer(const struct gate_server *server, const struct gate_call *call,
			struct gate_reply reply, int fd);

#endif
