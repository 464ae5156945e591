/* SPDX-License-Identifier: GPL-2.0 */
/* The program that markrec launches, and the signals that ask both to stop. */
#ifndef MARKREC_RECORD_WORKLOAD_H
#define MARKREC_RECORD_WORKLOAD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "record/signal_relay.h"

struct workload {
	const char *name;
	pid_t pid; /* 0 without a command */
	int launch_fd; /* the child waits for a byte here, and sends back exec's errno */
	int signal_fd; /* readable when workload_update() has work */
	sigset_t handled;
	struct signal_relay relay; /* workload_update() has work at relay.due too */
	bool adopts;
	bool has_children; /* after the program's exit: adopted orphans are alive */
	bool exited;
	int status; /* as a shell gives it */
	bool terminated; /* markrec has sent it SIGTERM of its own accord */
	bool wants_snapshot; /* SIGUSR2 has come, since the caller last cleared this */
	int stop_signal;
	uint64_t stop_deadline;
};

/*
 * Forks a child that waits before its exec, with each NAME=VALUE added to its environment. Call
 * this before markrec changes its own limits or signals. With no command, only signals are set up.
 * redirects_stdout sends the child's output to standard error, as "perf record -o -" does.
 */
int workload_prepare(struct workload *workload, char *const *command, char **variables,
		     bool redirects_stdout);

/* Makes markrec, not init, the parent of what the program leaves behind. */
void workload_adopt_orphans(struct workload *workload);

/* From now on SIGUSR2 is not ignored. */
void workload_take_snapshot_signal(struct workload *workload);

/* Whether a fault, an abort or SIGKILL ended the program, or the child of a shell that it is. */
bool workload_has_crashed(const struct workload *workload);

/* Lets the child exec. After an error, the status is 127 or 126. */
int workload_start(struct workload *workload);

/* Takes pending signals, and passes a request to stop on to the program. */
void workload_update(struct workload *workload);

/* Whether the program was asked to stop and its grace period is over. */
bool workload_overdue(const struct workload *workload);

/* Sends SIGTERM, as perf does when a recording ends before its command. */
void workload_terminate(struct workload *workload);

/* Waits for the program, and returns its status. A child that never started is cancelled. */
int workload_finish(struct workload *workload);

#endif
