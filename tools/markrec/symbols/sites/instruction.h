/* SPDX-License-Identifier: GPL-2.0 */
/* As much of an instruction as it takes to follow a function's control flow. */
#ifndef MARKREC_SYMBOLS_SITES_INSTRUCTION_H
#define MARKREC_SYMBOLS_SITES_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INSTRUCTION_SIZE_MAX 15

enum flow {
	FLOW_NEXT, /* calls too */
	FLOW_TRAP,
	FLOW_RETURN,
	FLOW_JUMP, /* to the target */
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_JUMP_BY_SLOT, /* to the address that is stored at the target */
	FLOW_JUMP_INDIRECT,
	FLOW_SWITCH, /* an indirect jump in a form that only jump tables use */
};

struct instruction {
	enum flow flow;
	uint8_t size;
	uint64_t target;
	/* A register's number from 1, or 0: the one that a jump goes by, or an addition's result. */
	unsigned int jump_register, sum_register;
	bool looks_like_data; /* valid, but no compiler emits it */
	const char *unprobeable; /* what it is, if the kernel refuses it or would run it wrongly */
};

struct x86_decoder;

struct x86_decoder *x86_decoder_new(void);
void x86_decoder_free(struct x86_decoder *decoder);

/* Both fail on bytes that are not a whole instruction. */
bool x86_decode(struct x86_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		struct instruction *instruction);
bool arm64_decode(const uint8_t *code, size_t size, uint64_t address,
		  struct instruction *instruction);

/* The GOT slot that the PLT stub with this code jumps through, or 0. */
uint64_t x86_plt_slot(const uint8_t *code, size_t size, uint64_t address);
uint64_t arm64_plt_slot(const uint8_t *code, size_t size, uint64_t address);

#endif
