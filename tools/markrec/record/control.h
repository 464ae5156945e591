/* SPDX-License-Identifier: GPL-2.0 */
/* perf's --control: commands come in as lines of text, and acknowledgements go out. */
#ifndef MARKREC_RECORD_CONTROL_H
#define MARKREC_RECORD_CONTROL_H

#include "record/session.h"

struct control;

/*
 * Takes fifo:CTL[,ACK] or fd:CTL[,ACK]. Call this before markrec has descriptors of its own.
 * control_free() must follow, even after an error.
 */
int control_open(struct control **result, const char *spec);
void control_free(struct control *control);

void control_add_fds(const struct control *control, struct poll_set *polls);

/* Runs and acknowledges the commands that have come. keep may be NULL. Returns true after "stop". */
bool control_serve(struct control *control, struct session *session, struct keep *keep);

/* Once the file is complete, acknowledges a "stop" or "snapshot" that has waited for that. */
void control_finish(struct control *control);

#endif
