/* SPDX-License-Identifier: GPL-2.0 */
/* perf's --control: lines of text in, and acknowledgements out. */
#ifndef MARKREC_RECORD_CONTROL_H
#define MARKREC_RECORD_CONTROL_H

#include <stdbool.h>

#include "record/poll_set.h"

struct control;

/*
 * Takes fifo:CTL[,ACK] or fd:CTL[,ACK]. It must come before markrec has descriptors of its own.
 * control_free() must follow, even after an error.
 */
int control_open(struct control **result, const char *spec);
void control_free(struct control *control);

void control_add_fds(const struct control *control, struct poll_set *polls);

/* Reads what has come, without waiting. */
void control_receive(struct control *control);

/* Returns the next command for g_free(), or NULL. */
char *control_next(struct control *control);

void control_acknowledge(struct control *control);

#endif
