/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say when to sample. */
#ifndef MARKREC_CMD_RECORD_GATES_H
#define MARKREC_CMD_RECORD_GATES_H

#include "cmd/record_options.h"

/* Takes the pattern of --start-on, --stop-on or --only-in. */
int record_gates_add(struct capture_options *capture, enum gate_action action, const char *pattern);

/* Takes -D. */
int record_gates_delay(struct record_options *options, const char *text);

/* Refuses the options that cannot work with the gates. */
int record_gates_check(const struct record_options *options);

#endif
