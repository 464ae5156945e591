// SPDX-License-Identifier: GPL-2.0
/* x86-64 instructions. What can be probed follows arch/x86/kernel/uprobes.c. */
#include <capstone/capstone.h>
#include <glib.h>
#include <string.h>

#include "base/cursor.h"
#include "symbols/sites/instruction.h"

#define PREFIX_LOCK 0xf0
#define PREFIX_OPERAND_SIZE 0x66
#define PREFIX_NOTRACK 0x3e
#define PREFIX_VEX2 0xc5
#define PREFIX_VEX3 0xc4
#define PREFIX_EVEX 0x62
#define OPCODE_MOV_TO_SEGMENT 0x8e
#define OPCODE_VZEROUPPER 0x77

/* The tables of opcodes that a VEX or EVEX prefix chooses among. */
enum opcode_map {
	MAP_0F = 1,
	MAP_0F38,
	MAP_0F3A,
	MAP_HALF_FLOAT = 5,
	MAP_HALF_FLOAT_38,
};

struct x86_decoder {
	csh handle;
	cs_insn *insn;
};

struct x86_decoder *x86_decoder_new(void)
{
	struct x86_decoder *decoder = g_new0(struct x86_decoder, 1);

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->insn = cs_malloc(decoder->handle);
	}
	return decoder;
}

void x86_decoder_free(struct x86_decoder *decoder)
{
	if (decoder->insn) {
		cs_free(decoder->insn, 1);
		cs_close(&decoder->handle);
	}
	g_free(decoder);
}

#define IS_ONE_OF(byte, bytes) (memchr(bytes, byte, sizeof(bytes) - 1) != NULL)

/* Port I/O, interrupts, and what is invalid in 64-bit mode. */
static bool is_refused_opcode(uint8_t opcode)
{
	return IS_ONE_OF(opcode, "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c\x6d"
				 "\x6e\x6f\x82\x9a\xcc\xcd\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7\xea"
				 "\xec\xed\xee\xef\xf1\xf4\xfa\xfb");
}

/*
 * The kernel takes the opcode after a VEX or EVEX prefix for a one-byte opcode. So it refuses some,
 * and treats others as the jump, call, nop, popf or return that has the same number.
 */
static bool is_mistaken_opcode(uint8_t opcode)
{
	return is_refused_opcode(opcode) || (opcode >= 0x70 && opcode <= 0x7f) ||
	       IS_ONE_OF(opcode, "\x8e\x90\x9d\xc2\xc3\xca\xcb\xe8\xe9\xeb\xff");
}

static const char *check_probeable(const uint8_t *code, const struct instruction *instruction)
{
	const uint8_t *end = code + instruction->size;

	for (; code < end - 1; code++) {
		if (IS_ONE_OF(*code, "\x26\x2e\x36\x3e\xf0"))
			return "an instruction with a lock or segment prefix";
		if (*code == PREFIX_OPERAND_SIZE && instruction->flow != FLOW_NEXT)
			return "a jump with an operand-size prefix";
		if (!IS_ONE_OF(*code, "\x64\x65\x66\x67\xf2\xf3") && (*code & 0xf0) != 0x40)
			break;
	}
	return is_refused_opcode(*code) || *code == OPCODE_MOV_TO_SEGMENT ? "a system instruction" :
									    NULL;
}

static void classify_jump(const cs_insn *insn, struct instruction *instruction)
{
	const cs_x86_op *operand = &insn->detail->x86.operands[0];
	const bool is_memory = operand->type == X86_OP_MEM;

	if (operand->type == X86_OP_IMM) {
		instruction->flow = insn->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
		instruction->target = (uint64_t)operand->imm;
	} else if (insn->bytes[0] == PREFIX_NOTRACK) {
		instruction->flow = FLOW_SWITCH;
	} else if (is_memory && operand->mem.base == X86_REG_RIP) {
		instruction->flow = FLOW_JUMP_BY_SLOT;
		instruction->target = insn->address + insn->size + (uint64_t)operand->mem.disp;
	} else {
		instruction->flow = FLOW_JUMP_INDIRECT;
		instruction->jump_register = is_memory ? 0 : operand->reg;
	}
}

static void classify(const struct x86_decoder *decoder, struct instruction *instruction)
{
	const cs_insn *insn = decoder->insn;
	const cs_x86_op *operands = insn->detail->x86.operands;

	switch (insn->id) {
	case X86_INS_RET:
		instruction->flow = FLOW_RETURN;
		break;
	case X86_INS_RETF:
	case X86_INS_RETFQ:
	case X86_INS_LJMP:
	case X86_INS_IRETQ:
	case X86_INS_HLT:
	case X86_INS_UD2:
		instruction->flow = FLOW_TRAP;
		break;
	case X86_INS_ADD:
		if (operands[0].type == X86_OP_REG && operands[1].type == X86_OP_REG)
			instruction->sum_register = operands[0].reg;
		break;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		classify_jump(insn, instruction);
		break;
	default:
		if (cs_insn_group(decoder->handle, insn, CS_GRP_JUMP))
			classify_jump(insn, instruction);
	}
}

static uint8_t take_byte(struct cursor *cursor)
{
	const uint8_t *byte = cursor_take(cursor, 1);

	return byte ? *byte : 0;
}

/* The ModRM byte, and the SIB byte and the displacement that it calls for. */
static void skip_operands(struct cursor *cursor)
{
	const uint8_t modrm = take_byte(cursor), mode = modrm >> 6;
	uint8_t base = modrm & 7;

	if (mode == 3)
		return;
	if (base == 4)
		base = take_byte(cursor) & 7;
	cursor_take(cursor, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* Capstone 4 lacks much of AVX-512. No such instruction jumps, and their lengths are regular. */
static bool decode_vector(struct cursor cursor, const uint8_t *start,
			  struct instruction *instruction)
{
	const uint8_t prefix = take_byte(&cursor), first = take_byte(&cursor);
	const unsigned int map =
		prefix == PREFIX_VEX2 ? MAP_0F : first & (prefix == PREFIX_VEX3 ? 0x1f : 0x0f);
	uint8_t opcode;

	if ((map < MAP_0F || map > MAP_0F3A) &&
	    (prefix != PREFIX_EVEX || (map != MAP_HALF_FLOAT && map != MAP_HALF_FLOAT_38)))
		return false;

	cursor_take(&cursor, prefix == PREFIX_EVEX ? 2 : prefix == PREFIX_VEX3);
	opcode = take_byte(&cursor);
	if (map != MAP_0F || opcode != OPCODE_VZEROUPPER)
		skip_operands(&cursor);
	if (map == MAP_0F3A ||
	    (map == MAP_0F && IS_ONE_OF(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6")))
		take_byte(&cursor); /* an immediate */

	*instruction = (struct instruction){
		.size = (uint8_t)(cursor.at - start),
		.unprobeable = is_mistaken_opcode(opcode) ? "an AVX instruction" : NULL,
	};
	return !cursor.overrun;
}

bool x86_decode(struct x86_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		struct instruction *instruction)
{
	const uint8_t *next = code;
	/* Only %fs, %gs and the address size may come before a vector prefix. */
	const size_t skipped = size > 1 && IS_ONE_OF(*code, "\x64\x65\x67");

	if (size && IS_ONE_OF(code[skipped], "\xc5\xc4\x62"))
		return decode_vector(cursor_over(code + skipped, size - skipped), code,
				     instruction);
	/* It stands alone, since glibc jumps over this prefix in a program with one thread. */
	if (size && *code == PREFIX_LOCK) {
		*instruction =
			(struct instruction){ .size = 1, .unprobeable = "a locked instruction" };
		return true;
	}
	if (!decoder->insn ||
	    !cs_disasm_iter(decoder->handle, &next, &size, &address, decoder->insn))
		return false;

	*instruction = (struct instruction){ .size = (uint8_t)decoder->insn->size };
	classify(decoder, instruction);
	instruction->looks_like_data = instruction->size == 2 && !code[0] && !code[1];
	instruction->unprobeable = check_probeable(code, instruction);
	return true;
}

/* [endbr64] [mov $INDEX,%r11d, from mold] [bnd] jmp *SLOT(%rip) */
uint64_t x86_plt_slot(const uint8_t *code, size_t size, uint64_t address)
{
	struct x86_decoder *decoder = x86_decoder_new();
	struct instruction instruction = {};

	for (size_t at = 0; instruction.flow == FLOW_NEXT; at += instruction.size)
		if (!x86_decode(decoder, code + at, size - at, address + at, &instruction))
			break;
	x86_decoder_free(decoder);
	return instruction.flow == FLOW_JUMP_BY_SLOT ? instruction.target : 0;
}
