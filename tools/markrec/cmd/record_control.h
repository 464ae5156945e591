/* SPDX-License-Identifier: GPL-2.0 */
/* The commands of --control. */
#ifndef MARKREC_CMD_RECORD_CONTROL_H
#define MARKREC_CMD_RECORD_CONTROL_H

#include "capture/capture.h"
#include "capture/control.h"

struct controlled {
	struct control *control;
	struct capture *capture;
	const struct header *header;
};

/*
 * Carries out and acknowledges those that have come. Returns true after "stop", which the caller
 * acknowledges once the file is complete.
 */
bool record_control_serve(const struct controlled *recording);

#endif
