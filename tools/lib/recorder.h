/* SPDX-License-Identifier: MIT */
/*
 * The process's tie to a recorder of rings: found at load (connect.c), or by that recorder's offer
 * in the control block. Calls keep errno.
 */
#ifndef PERFMARK_LIB_RECORDER_H
#define PERFMARK_LIB_RECORDER_H

#include <stdbool.h>

#include "compiler.h"
#include "proto/control.h"

extern struct control_block perfmark_control HIDDEN;

static inline bool recorder_has_offered(void)
{
	return __atomic_load_n(&perfmark_control.offered, __ATOMIC_ACQUIRE);
}

/* The first call looks for a recorder, and any call answers an offer. */
void perfmark_recorder_update(bool has_device);

/* Returns a word with a bit of FUTEX_TID_MASK while a recorder wants every marker, or NULL. */
const uint32_t *perfmark_recorder_word(bool has_device);

/* Whether a recorder wants the markers that cannot reach the module. */
bool perfmark_recorder_stands_by(void);

/* Whether this process's pids are certainly those that the recorder sees. */
bool perfmark_recorder_shares_pids(void);

/* Counts a marker that had no arena to go to. With err 0, the reason is the last one. Returns it. */
int perfmark_recorder_miss(int err);

#endif
