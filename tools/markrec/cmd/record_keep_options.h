/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say what is written (--keep-slow, --flight, --switch-output) and when to sample (the gates). */
#ifndef MARKREC_CMD_RECORD_KEEP_OPTIONS_H
#define MARKREC_CMD_RECORD_KEEP_OPTIONS_H

#include "record/options.h"

enum keep_option {
	OPTION_KEEP_SLOW = 512,
	OPTION_KEEP_NORMAL,
	OPTION_SWITCH_OUTPUT,
	OPTION_SWITCH_MAX_FILES,
	OPTION_FLIGHT,
	OPTION_SNAPSHOT_ON,
	OPTION_SNAPSHOT_HOLDOFF,
	OPTION_SNAPSHOT_MAX,
};

int record_keep_parse(struct keep_options *options, enum keep_option option, const char *text);
int record_keep_check(const struct record_options *options);

/* Takes the pattern of --start-on, --stop-on or --only-in. */
int record_gates_add(struct record_options *options, enum gate_action action, const char *pattern);

/* Takes -D. */
int record_gates_delay(struct record_options *options, const char *text);

/* Refuses the options that cannot work with the gates. */
int record_gates_check(const struct record_options *options);

#endif
