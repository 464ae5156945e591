/* SPDX-License-Identifier: MIT */
/* A thread's own sampling event, enabled while it is in a gated span. These calls clobber errno. */
#ifndef PERFMARK_LIB_GATE_SAMPLER_H
#define PERFMARK_LIB_GATE_SAMPLER_H

#include "gate_client.h"

/* Sets up the closing of the events at a thread's exit and after fork(). */
void perfmark_sampler_init(void);

void perfmark_sampler_enter(const struct gate_client *client, struct gate_timeout *left);
void perfmark_sampler_leave(const struct gate_client *client, struct gate_timeout *left);

/* Closes this thread's event, once the recording has ended. */
void perfmark_sampler_release(void);

#endif
