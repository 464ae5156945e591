/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say what is written: --keep-slow, --flight and theirs. */
#ifndef MARKREC_CMD_RECORD_RETENTION_H
#define MARKREC_CMD_RECORD_RETENTION_H

#include "cmd/record_options.h"

enum retention_option {
	RETENTION_KEEP_SLOW = 512,
	RETENTION_KEEP_NORMAL,
	RETENTION_FLIGHT,
	RETENTION_SNAPSHOT_ON,
	RETENTION_HOLDOFF,
	RETENTION_MAX_SNAPSHOTS,
};

void record_retention_init(struct retention_options *options);
void record_retention_release(struct retention_options *options);
int record_retention_parse(struct retention_options *options, enum retention_option option,
			   const char *text);
int record_retention_check(const struct record_options *options);

#endif
