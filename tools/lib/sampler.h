/* SPDX-License-Identifier: MIT */
/* A thread's own sampler, which runs while the thread is inside a gated span. These change errno. */
#ifndef PERFMARK_LIB_SAMPLER_H
#define PERFMARK_LIB_SAMPLER_H

#include "gatekeeper.h"

/* Sets up the closing of samplers at a thread's exit and after fork(). */
void perfmark_sampler_init(void);

void perfmark_sampler_enter(const struct gatekeeper *keeper);
void perfmark_sampler_leave(const struct gatekeeper *keeper);

/* For when the recording has ended. */
void perfmark_sampler_release(void);

#endif
