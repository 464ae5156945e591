/* SPDX-License-Identifier: GPL-2.0 */
/* What .eh_frame says about code, which stripping does not remove. */
#ifndef MARKREC_SYMBOLS_SITES_FRAMES_H
#define MARKREC_SYMBOLS_SITES_FRAMES_H

#include "symbols/sites/binary.h"

/* The code that one FDE describes: a function, or a part of one. */
struct fde {
	uint64_t start, end;
	bool has_handlers; /* landing pads, which only the unwinder jumps to */
};

const struct fde *frames_find(struct binary *binary, uint64_t address);

/* Whether the stack is known to hold more before that instruction than at a function's entry. */
bool frames_is_live(struct binary *binary, uint64_t address);

#endif
