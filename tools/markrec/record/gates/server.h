/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The recorder's end of proto/gate.h. A program waits for each answer, so the server has a thread
 * of its own, which goes on while the recording loop waits for a pipe, a disk or a terminal.
 */
#ifndef MARKREC_RECORD_GATES_SERVER_H
#define MARKREC_RECORD_GATES_SERVER_H

#include <pthread.h>

#include "proto/gate.h"
#include "record/poll_set.h"
#include "record/runtime_dir.h"

struct gate_call {
	struct gate_request request;
	pid_t pid; /* as the kernel vouches for it, in our namespace */
	int connection;
};

/* Runs on the server's thread, and must write no output. An unanswered call fails with ECONNRESET. */
typedef void (*gate_call_fn)(void *context, const struct gate_call *call);

struct gate_server {
	struct runtime_dir dir; /* its path is GATE_ENVIRONMENT's value */
	GArray *connections; /* int: the peers that have yet to send their request */
	bool is_full; /* so polling the socket would return at once */
	_Atomic bool is_behind; /* requests from a stall are queued, so in_effect must stay 0 */
	uint64_t stalls; /* how often a program's wait has timed out */
	gate_call_fn serve;
	void *context;
	pthread_t thread;
	int stop_fd; /* -1 unless the thread runs */
};

/* gate_server_free() must follow, even after an error. Freeing wakes any waiting program. */
int gate_server_open(struct gate_server **result, const struct gate_rules *rules);
void gate_server_free(struct gate_server *server);

int gate_server_start(struct gate_server *server, gate_call_fn serve, void *context);

/* Ends the thread, completes the count of stalls, and gives what the programs have counted. */
void gate_server_finish(struct gate_server *server, struct gate_status *status);

/* The descriptor may be -1. Returns false if the caller has given up. */
bool gate_server_answer(const struct gate_call *call, struct gate_reply reply, int fd);

#endif
