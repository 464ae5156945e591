/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes one function with its cold part, and finds the instructions that leave it. */
#ifndef MARKREC_SYMBOLS_SITES_BODY_H
#define MARKREC_SYMBOLS_SITES_BODY_H

#include "symbols/sites/binary.h"

struct way_out {
	uint64_t address;
	bool is_return; /* otherwise a jump to a function, which may be this one */
	bool is_indirect; /* a jump that is not known to be a switch */
	uint64_t callee; /* or 0, if it is not in this binary */
	const char *import; /* the callee's symbol, for a jump through the PLT or the GOT */
	uint64_t fall_through; /* 0 unless the jump is conditional */
	const char *unprobeable; /* see struct instruction; for the fall-through too */
};

struct body {
	uint64_t entry;
	GArray *ways_out;
	char *problem; /* why its ways out are not known */
};

/* The address must be known to start an instruction. The binary owns the result. */
const struct body *body_at(struct binary *binary, uint64_t entry);

/* Returns why the first instruction cannot be probed, for g_free(), or NULL. */
char *body_check_entry(struct binary *binary, uint64_t entry);

#endif
