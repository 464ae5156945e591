/* SPDX-License-Identifier: MIT */
/* A thread's own sampler, which runs while the thread is inside a gated span. These change errno. */
#ifndef PERFMARK_LIB_GATE_SAMPLER_H
#define PERFMARK_LIB_GATE_SAMPLER_H

#include "gate_client.h"

/* Sets up the closing of samplers at a thread's exit and after fork(). */
void perfmark_sampler_init(void);

void perfmark_sampler_enter(const struct gate_client *client);
void perfmark_sampler_leave(const struct gate_client *client);

/* For when the recording has ended. */
void perfmark_sampler_release(void);

#endif
