/* SPDX-License-Identifier: GPL-2.0 */
/* The commands of --control. */
#ifndef MARKREC_CMD_RECORD_CONTROL_H
#define MARKREC_CMD_RECORD_CONTROL_H

#include "record/control.h"
#include "record/keep/keep.h"
#include "record/session.h"

struct controlled {
	struct control *control;
	struct capture *capture;
	const struct header *header;
	struct keep *keep; /* or NULL */
	bool awaits_snapshot; /* its acknowledgement, and every later command, wait for the file */
};

/*
 * Carries out and acknowledges those that have come. Returns true after "stop", which the caller
 * acknowledges once the file is complete.
 */
bool record_control_serve(struct controlled *recording);

#endif
