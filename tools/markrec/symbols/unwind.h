/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a sample's copy of the user stack with the DSOs' DWARF call frame information. */
#ifndef MARKREC_SYMBOLS_UNWIND_H
#define MARKREC_SYMBOLS_UNWIND_H

#include "symbols/maps.h"

#define MAX_FRAMES 127 /* as the kernel's default */

struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

bool unwinder_knows(const struct event *event);

/* Gives the frames, innermost first, and returns their count. A caller's address is in its call. */
unsigned int unwinder_walk(struct unwinder *unwinder, const struct maps *maps,
			   const struct record *sample, uint64_t frames[MAX_FRAMES]);

#endif
