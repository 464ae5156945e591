/* SPDX-License-Identifier: GPL-2.0 */
/* Runs commands as a user would type them. Each test is a process, so nothing here is freed. */
#ifndef SELFTESTS_SHELL_H
#define SELFTESTS_SHELL_H

#include <glib.h>

/* A prefix that runs a command as a user with no privileges. */
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

struct result {
	int status; /* 128+N after a signal */
	char *out;
	char *err;
};

/*
 * Runs bash in a directory that is this test's own. $SELF is the test program, $APPS holds the
 * programs from apps/, and "await FILE" waits until that file is there and not empty.
 */
struct result shell(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* Requires success, and returns the output. */
char *shell_ok(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* Makes the test's directory the working one. shell() does so too. */
void scratch_enter(void);

/* Undoes vm/thin-kallsyms for this process and its children. */
void kallsyms_uncover(void);

unsigned int count_of(const char *text, const char *part);

#define lines_for_each(line, text) \
	for (char **line = g_strsplit(text, "\n", 0); line[0] && line[1]; line++)

#endif
