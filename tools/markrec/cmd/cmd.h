/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs. Each parses its options, calls the layers below, and prints. Only cmd/ and main.c
 * print messages or choose an exit status.
 *
 * In: the command line, from the verb's name on.
 * Out: results on standard output, messages on standard error, and the exit status.
 * Called by: main.c, whose table has one line for each verb.
 */
#ifndef MARKREC_CMD_CMD_H
#define MARKREC_CMD_CMD_H

#include "output/sink.h"

#define DEFAULT_FILE "perf.data"

enum exit_status {
	STATUS_OK = 0,
	STATUS_ERROR = 1,
	STATUS_USAGE = 2,
	STATUS_REGRESSED = 3,
	STATUS_INCONCLUSIVE = 4,
	/* record returns the program's status, so its own errors use 125, like env(1). */
	STATUS_RECORD_ERROR = 125,
};

int cmd_record(int argc, char **argv);
int cmd_script(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_show(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_pack(int argc, char **argv);
int cmd_repair(int argc, char **argv);
int cmd_mark(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

/* Prints the diagnostics that have been queued. */
void messages_print(void);

/* Returns a descriptor for -o, or standard output for NULL. It never writes over a recording. */
int results_create(const char *path);

/* Closes what that returned, if it is a file. Returns err, or else the error of closing. */
int results_finish(int fd, const char *path, int err);

/* The sink for a verb's results. Closing returns a write error other than EPIPE, or else err. */
void results_open(struct sink *sink, int fd);
int results_close(struct sink *sink, int err);

#endif
