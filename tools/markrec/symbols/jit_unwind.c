// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/jit_unwind.h"

#define SECTION_NAMES "\0.eh_frame"

/* libdw reads call frame information only from an ELF file. */
struct image {
	Elf64_Ehdr file;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t eh_frame[];
};

static bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	struct cursor in = stack->bytes;

	cursor_take(&in, address - stack->address);
	*word = cursor_u64(&in);
	return !in.overrun;
}

/* The compiler counts on perf's layout, where .eh_frame follows the code at a multiple of 8 bytes. */
static struct image *image_new(const struct jit_code *code)
{
	struct image *image = g_malloc0(sizeof(*image) + code->eh_frame_size);

	image->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = ELF_MACHINE,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct image, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = G_N_ELEMENTS(image->sections),
		.e_shstrndx = 1,
	};
	image->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					   .sh_offset = offsetof(struct image, names),
					   .sh_size = sizeof(SECTION_NAMES) };
	image->sections[2] = (Elf64_Shdr){
		.sh_name = 1,
		.sh_type = SHT_PROGBITS,
		.sh_addr = code->symbol.start + (code->symbol.size + 7) / 8 * 8,
		.sh_offset = offsetof(struct image, eh_frame),
		.sh_size = code->eh_frame_size,
	};
	memcpy(image->names, SECTION_NAMES, sizeof(SECTION_NAMES));
	memcpy(image->eh_frame, code->eh_frame, code->eh_frame_size);
	return image;
}

/* Only a register plus an offset, which is all that compilers write for ordinary frames. */
static bool find_cfa(Dwarf_Frame *frame, const struct frame_state *state, uint64_t *cfa)
{
	size_t count;
	Dwarf_Op *ops;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= DWARF_REGISTER_COUNT)
		return false;
	*cfa = state->registers[ops->number] + ops->number2;
	return true;
}

/* A register that was not saved in the frame keeps its value. Returns whether it was read. */
static bool restore(Dwarf_Frame *frame, int number, const struct stack_copy *stack, uint64_t cfa,
		    uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count) || count != 2 ||
	    ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return false;
	return stack_read(stack, cfa + ops[1].number, value);
}

static bool apply_rules(Dwarf_Frame *frame, const struct stack_copy *stack,
			struct frame_state *state)
{
	const int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
	bool has_return = RETURNS_BY_REGISTER;
	uint64_t cfa;

	if (return_register < 0 || return_register >= (int)DWARF_REGISTER_COUNT ||
	    !find_cfa(frame, state, &cfa))
		return false;
	for (int i = 0; i < (int)DWARF_REGISTER_COUNT; i++)
		has_return |=
			restore(frame, i, stack, cfa, &state->registers[i]) && i == return_register;
	state->registers[DWARF_SP] = cfa;
	state->pc = state->registers[return_register] - 1;
	return has_return;
}

static bool unwind_by_rules(const struct jit_code *code, const struct stack_copy *stack,
			    struct frame_state *state)
{
	g_autofree struct image *image = image_new(code);
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_CFI *cfi;
	bool found;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory((char *)image, sizeof(*image) + code->eh_frame_size);
	cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
	found = cfi && !dwarf_cfi_addrframe(cfi, state->pc, &frame) &&
		apply_rules(frame, stack, state);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	return found;
}

/* On arm64 a frame may go on above its frame record, and the stack pointer is then too low. */
static bool unwind_by_frame_pointer(const struct stack_copy *stack, struct frame_state *state)
{
	const uint64_t frame = state->registers[DWARF_FP];

	if (frame < state->registers[DWARF_SP] ||
	    !stack_read(stack, frame, &state->registers[DWARF_FP]) ||
	    !stack_read(stack, frame + sizeof(frame), &state->pc))
		return false;
	state->registers[DWARF_SP] = frame + 2 * sizeof(frame);
	state->pc--;
	return true;
}

bool jit_unwind(const struct jit_code *code, const struct stack_copy *stack,
		struct frame_state *state)
{
	return code->eh_frame ? unwind_by_rules(code, stack, state) :
				unwind_by_frame_pointer(stack, state);
}
