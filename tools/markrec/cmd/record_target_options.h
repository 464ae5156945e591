/* SPDX-License-Identifier: GPL-2.0 */
/* The options that choose a target that is running. */
#ifndef MARKREC_CMD_RECORD_TARGET_OPTIONS_H
#define MARKREC_CMD_RECORD_TARGET_OPTIONS_H

#include "record/options.h"

/* Takes -p, -t, -a, -C or -G. */
int record_target_parse(struct target_options *target, int letter, const char *text);

/* Refuses the options that cannot work with the target. */
int record_target_check(const struct record_options *options);

#endif
