// SPDX-License-Identifier: GPL-2.0
/*
 * arm64 instructions. Capstone 4 knows nothing after Armv8.0, neither atomics nor retaa, and with
 * a fixed size only the branches matter. What can be probed follows
 * arch/arm64/kernel/probes/decode-insn.c.
 */
#include <glib.h>

#include "base/cursor.h"
#include "symbols/sites/instruction.h"

#define WORD_SIZE 4
#define PAGE_SHIFT_OF_ADRP 12
#define BTI_C 0xd503245f

/* The first that matches counts. A direct branch has its distance in words, in a field. */
static const struct encoding {
	uint32_t mask, value;
	enum flow flow;
	uint8_t shift, bits;
	const char *unprobeable;
} encodings[] = {
	{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26, NULL }, /* b */
	{ 0xff000010, 0x54000000, FLOW_BRANCH, 5, 19, NULL }, /* b.cond */
	{ 0xff000010, 0x54000010, FLOW_BRANCH, 5, 19, "bc.cond" },
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19, NULL }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14, NULL }, /* tbz, tbnz */
	{ 0xffffffff, 0xd65f03c0, FLOW_RETURN, 0, 0, NULL },
	{ 0xfffffc1f, 0xd65f0000, FLOW_JUMP_INDIRECT, 0, 0, NULL }, /* ret, but not by x30 */
	{ 0xffffffff, 0xd65f0bff, FLOW_RETURN, 0, 0, "retaa" },
	{ 0xffffffff, 0xd65f0fff, FLOW_RETURN, 0, 0, "retab" },
	{ 0xfffffc1f, 0xd61f0000, FLOW_JUMP_INDIRECT, 0, 0, NULL }, /* br */
	{ 0xfefff800, 0xd61f0800, FLOW_JUMP_INDIRECT, 0, 0, "an authenticated branch" },
	{ 0xfefff800, 0xd63f0800, FLOW_NEXT, 0, 0, "an authenticated call" },
	{ 0xffff0000, 0x00000000, FLOW_TRAP, 0, 0, "udf" },
	{ 0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0, "brk" },
	{ 0xff000000, 0xd4000000, FLOW_NEXT, 0, 0, "a system call" },
	{ 0xffffffff, 0xd503201f, FLOW_NEXT, 0, 0, NULL }, /* nop */
	{ 0xffffffff, 0xd50320ff, FLOW_NEXT, 0, 0, NULL }, /* xpaclri */
	{ 0xffffffbf, 0xd503211f, FLOW_NEXT, 0, 0, NULL }, /* pacia1716, pacib1716 */
	{ 0xffffff9f, 0xd503231f, FLOW_NEXT, 0, 0, NULL }, /* paciasp and its kin */
	{ 0xffffff3f, 0xd503241f, FLOW_NEXT, 0, 0, NULL }, /* bti */
	{ 0xfffff01f, 0xd503201f, FLOW_NEXT, 0, 0, "a hint such as autiasp or yield" },
	{ 0xfff8f01f, 0xd500401f, FLOW_NEXT, 0, 0, "msr" },
	{ 0xfff00000, 0xd5100000, FLOW_NEXT, 0, 0, "msr" },
	{ 0x3b000000, 0x18000000, FLOW_NEXT, 0, 0, "a load of a literal" },
	{ 0x3f800000, 0x08000000, FLOW_NEXT, 0, 0, "an exclusive load or store" },
};

static uint32_t field(uint32_t word, unsigned int shift, unsigned int bits)
{
	return word >> shift & ((1U << bits) - 1);
}

static uint64_t sign_extend(uint64_t value, unsigned int bits)
{
	const uint64_t sign = UINT64_C(1) << (bits - 1);

	return (value ^ sign) - sign;
}

bool arm64_decode(const uint8_t *code, size_t size, uint64_t address,
		  struct instruction *instruction)
{
	struct cursor cursor = cursor_over(code, size);
	const uint32_t word = cursor_u32(&cursor);

	if (cursor.overrun || address % WORD_SIZE)
		return false;

	*instruction = (struct instruction){ .size = WORD_SIZE };
	for (const struct encoding *is = encodings; is < encodings + G_N_ELEMENTS(encodings);
	     is++) {
		if ((word & is->mask) != is->value)
			continue;
		instruction->flow = is->flow;
		instruction->unprobeable = is->unprobeable;
		if (is->bits)
			instruction->target =
				address +
				WORD_SIZE * sign_extend(field(word, is->shift, is->bits), is->bits);
		break;
	}
	if (instruction->flow == FLOW_JUMP_INDIRECT)
		instruction->jump_register = field(word, 5, 5) + 1;
	if (word >> 24 == 0x8b) /* add Xd, Xn, Xm or Wm */
		instruction->sum_register = field(word, 0, 5) + 1;
	instruction->looks_like_data = word >> 16 == UINT16_MAX || (word && !(word >> 16));
	return true;
}

/* [bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET]; ... */
uint64_t arm64_plt_slot(const uint8_t *code, size_t size, uint64_t address)
{
	struct cursor cursor = cursor_over(code, size);
	uint32_t adrp = cursor_u32(&cursor), ldr;
	uint64_t pages;

	if (adrp == BTI_C) {
		adrp = cursor_u32(&cursor);
		address += WORD_SIZE;
	}
	ldr = cursor_u32(&cursor);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	pages = sign_extend(field(adrp, 5, 19) << 2 | field(adrp, 29, 2), 21);
	return (((address >> PAGE_SHIFT_OF_ADRP) + pages) << PAGE_SHIFT_OF_ADRP) +
	       field(ldr, 10, 12) * sizeof(uint64_t);
}
