// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/cursor.h"
#include "symbols/elf.h"
#include "symbols/sites/frames.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70

/* DWARF's numbers for the stack pointer. */
#define X86_64_RSP 7
#define AARCH64_SP 31

struct frames {
	GArray *fdes; /* by address */
	Dwarf_CFI *cfi;
};

struct eh_frame {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
};

/* Compilers use no other formats for addresses. Any other counts as an overrun. */
static uint64_t take_encoded(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->overrun = true;
		return 0;
	}
}

/* The encoding of the addresses in this CIE's FDEs. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		uint8_t encoding = 0;

		if (strchr("LPR", *letter))
			cursor_copy(&data, &encoding, sizeof(encoding));
		if (*letter == 'P')
			take_encoded(&data, encoding);
		if (*letter == 'R')
			return data.overrun ? DW_EH_PE_omit : encoding;
	}
	return DW_EH_PE_absptr;
}

/* libdw finds the row for an address, but does not tell the bounds of its FDE. */
static bool parse_fde(const struct eh_frame *section, const Dwarf_FDE *raw, struct fde *fde)
{
	struct cursor cursor = cursor_over(raw->start, (size_t)(raw->end - raw->start));
	Dwarf_CFI_Entry entry;
	uint8_t encoding;
	Dwarf_Off next;

	if (dwarf_next_cfi(section->ident, section->data, true, raw->CIE_pointer, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return false;

	encoding = address_encoding(&entry.cie);
	fde->start = take_encoded(&cursor, encoding);
	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		fde->start += section->address +
			      (uint64_t)(raw->start - (const uint8_t *)section->data->d_buf);
	else if (encoding & ENCODING_BASE)
		return false;
	fde->end = fde->start + take_encoded(&cursor, encoding);
	fde->has_handlers = strchr(entry.cie.augmentation, 'L');
	/* A signal trampoline's FDE starts a byte before its first instruction. */
	return !cursor.overrun && fde->start < fde->end && !strchr(entry.cie.augmentation, 'S');
}

static int fde_compare(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void *frames_load(struct binary *binary)
{
	struct frames *frames = g_new0(struct frames, 1);
	struct eh_frame section = { .ident = (unsigned char *)elf_getident(binary->elf, NULL) };
	Dwarf_CFI_Entry entry;
	GElf_Shdr header = {};
	Dwarf_Off offset = 0;
	struct fde fde;

	frames->fdes = array_of(struct fde);
	section.data = elf_rawdata(elf_section_find(binary->elf, ".eh_frame", &header), NULL);
	section.address = header.sh_addr;
	if (!section.data || !section.data->d_buf)
		return frames;

	while (!dwarf_next_cfi(section.ident, section.data, true, offset, &offset, &entry))
		if (!dwarf_cfi_cie_p(&entry) && parse_fde(&section, &entry.fde, &fde))
			g_array_append_val(frames->fdes, fde);
	g_array_sort(frames->fdes, fde_compare);
	frames->cfi = dwarf_getcfi_elf(binary->elf);
	return frames;
}

static void frames_free(void *data)
{
	struct frames *frames = data;

	if (frames->cfi)
		dwarf_cfi_end(frames->cfi);
	g_array_unref(frames->fdes);
	g_free(frames);
}

static struct frames *frames_of(struct binary *binary)
{
	return binary_table(binary, TABLE_FRAMES, frames_load, frames_free);
}

const struct fde *frames_find(struct binary *binary, uint64_t address)
{
	const GArray *fdes = frames_of(binary)->fdes;
	const unsigned int count =
		array_count_up_to(fdes, sizeof(struct fde), offsetof(struct fde, start), address);
	const struct fde *fde = count ? array_at(struct fde, fdes, count - 1) : NULL;

	return fde && address < fde->end ? fde : NULL;
}

bool frames_is_live(struct binary *binary, uint64_t address)
{
	const bool is_x86 = binary->machine == EM_X86_64;
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;

	if (dwarf_cfi_addrframe(frames_of(binary)->cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return false;
	return count > 1 || cfa->atom != DW_OP_bregx ||
	       cfa->number != (is_x86 ? X86_64_RSP : AARCH64_SP) ||
	       cfa->number2 != (is_x86 ? sizeof(uint64_t) : 0);
}
