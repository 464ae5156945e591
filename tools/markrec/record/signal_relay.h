/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Passes markrec's signals on to the program, except those that reached the program anyway.
 *
 * A siginfo does not say whether kill() named a process or its group. So a sentinel process sits in
 * the group with every signal blocked: what is pending there too was not sent to markrec alone.
 */
#ifndef MARKREC_RECORD_SIGNAL_RELAY_H
#define MARKREC_RECORD_SIGNAL_RELAY_H

#include <stdint.h>
#include <sys/types.h>

/* A set of signals has bit N - 1 for signal N, as in /proc. All zero is a relay that is not open. */
struct signal_relay {
	pid_t program;
	pid_t sentinel; /* 0 without one: every signal is then passed on */
	int sentinel_fd; /* the sentinel exits when this closes */
	uint64_t held; /* the signals that wait for a decision */
	uint64_t due; /* when the sentinel is next looked at, on perf's clock */
};

void signal_relay_open(struct signal_relay *relay, pid_t program);

/* Call this as soon as the program has been reaped. Held signals are dropped. */
void signal_relay_close(struct signal_relay *relay);

void signal_relay_hold(struct signal_relay *relay, int number);

/* Returns the signals that the sentinel has had since the last call. */
uint64_t signal_relay_collect(struct signal_relay *relay);

/* Sends the held signals, given what the sentinel has had. */
void signal_relay_send(struct signal_relay *relay, uint64_t collected);

#endif
