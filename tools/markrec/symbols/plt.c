// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <stdbool.h>

#include "symbols/plt.h"

/* On x86-64 and arm64 alike. */
#define STUB_SIZE 16
#define GOT_SLOT_SIZE 8

static Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header))
		if (!g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
			return section;
	return NULL;
}

/* Gives the stubs' place in the file. Returns false for a layout that we do not know. */
static bool stubs_find(Elf *elf, uint64_t *start, uint64_t *end)
{
	GElf_Shdr section;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file) ||
	    (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
		return false;

	/* With indirect-branch tracking, calls go to a second table, which has no header. */
	if (section_find(elf, ".plt.sec", &section))
		*start = section.sh_offset;
	else if (section_find(elf, ".plt", &section))
		*start = section.sh_offset + (file.e_machine == EM_AARCH64 ? 2 : 1) * STUB_SIZE;
	else
		return false;
	*end = section.sh_offset + section.sh_size;
	return true;
}

/* An indirect function has no symbol here, and is named by its resolver's address, as in objdump. */
static char *stub_name(Elf *elf, const GElf_Shdr *relocations, const GElf_Rela *relocation)
{
	Elf_Scn *symbols = elf_getscn(elf, relocations->sh_link);
	const char *name = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (gelf_getshdr(symbols, &header) &&
	    gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		name = elf_strptr(elf, header.sh_link, symbol.st_name);
	if (name && *name)
		return g_strconcat(name, "@plt", NULL);
	return g_strdup_printf("*ABS*+0x%llx@plt", (unsigned long long)relocation->r_addend);
}

/* The stubs are in the order of their slots in the GOT, which the relocations need not be. */
void plt_add_symbols(Elf *elf, struct symtab *symtab)
{
	uint64_t start, end, first_slot = UINT64_MAX;
	GElf_Rela relocation;
	GElf_Shdr header = {};
	Elf_Data *data = elf_getdata(section_find(elf, ".rela.plt", &header), NULL);

	if (!data || !stubs_find(elf, &start, &end))
		return;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++)
		first_slot = MIN(first_slot, relocation.r_offset);
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		g_autofree char *name = stub_name(elf, &header, &relocation);
		const uint64_t at =
			start + (relocation.r_offset - first_slot) / GOT_SLOT_SIZE * STUB_SIZE;

		if (at >= start && at < end)
			symtab_add(symtab,
				   (struct symbol){ .start = at, .size = STUB_SIZE, .name = name });
	}
}
