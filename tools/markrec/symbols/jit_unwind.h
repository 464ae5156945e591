/* SPDX-License-Identifier: GPL-2.0 */
/* Unwinds one frame of generated code. libdwfl cannot, since no ELF file holds that code. */
#ifndef MARKREC_SYMBOLS_JIT_UNWIND_H
#define MARKREC_SYMBOLS_JIT_UNWIND_H

#include "base/cursor.h"
#include "symbols/jitdump.h"
#include "symbols/regs.h"

#define DWARF_REGISTER_COUNT sizeof((const uint8_t[]){ DWARF_REGISTERS })

struct frame_state {
	uint64_t pc; /* inside the call, if the frame is a caller's */
	uint64_t registers[DWARF_REGISTER_COUNT]; /* by their DWARF numbers */
};

struct stack_copy {
	struct cursor bytes;
	uint64_t address;
};

/*
 * Makes the state the caller's, by the code's .eh_frame or else by the frame pointer. Returns
 * false if the caller cannot be found.
 */
bool jit_unwind(const struct jit_code *code, const struct stack_copy *stack,
		struct frame_state *state);

#endif
