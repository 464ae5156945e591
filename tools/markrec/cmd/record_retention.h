/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say what is written: --keep-slow, --flight and theirs. */
#ifndef MARKREC_CMD_RECORD_KEEP_H
#define MARKREC_CMD_RECORD_KEEP_H

#include "cmd/record_options.h"

enum keep_option {
	KEEP_KEEP_SLOW = 512,
	KEEP_KEEP_NORMAL,
	KEEP_FLIGHT,
	KEEP_SNAPSHOT_ON,
	KEEP_HOLDOFF,
	KEEP_MAX_SNAPSHOTS,
};

void record_keep_init(struct keep_options *options);
void record_keep_release(struct keep_options *options);
int record_keep_parse(struct keep_options *options, enum keep_option option, const char *text);
int record_keep_check(const struct record_options *options);

#endif
