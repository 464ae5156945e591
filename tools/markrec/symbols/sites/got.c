// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "symbols/elf.h"
#include "symbols/sites/got.h"
#include "symbols/sites/instruction.h"

#define STUB_SIZE_MAX 16

struct got {
	GArray *slots; /* struct got_slot: those with a relocation, in order */
	GArray *tables, *stubs; /* GElf_Shdr */
};

static const GElf_Shdr *section_at(const GArray *sections, uint64_t address)
{
	array_for_each(const GElf_Shdr, section, sections)
		if (address - section->sh_addr < section->sh_size)
			return section;
	return NULL;
}

static GArray *sections_named(Elf *elf, const char *const *names)
{
	GArray *sections = array_of(GElf_Shdr);
	GElf_Shdr header;

	for (; *names; names++)
		if (elf_section_find(elf, *names, &header))
			g_array_append_val(sections, header);
	return sections;
}

static struct got_slot slot_of(Elf *elf, const GElf_Shdr *relocations, const GElf_Rela *relocation)
{
	const uint64_t type = GELF_R_TYPE(relocation->r_info);
	Elf_Scn *symbols = elf_getscn(elf, relocations->sh_link);
	struct got_slot slot = { .slot = relocation->r_offset };
	GElf_Shdr header;
	GElf_Sym sym;

	if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) {
		slot.address = (uint64_t)relocation->r_addend;
	} else if (GELF_R_SYM(relocation->r_info) && gelf_getshdr(symbols, &header) &&
		   gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info),
			       &sym)) {
		slot.symbol = elf_strptr(elf, header.sh_link, sym.st_name);
		/* An ifunc's address is its resolver's, and a thread-local's is an offset. */
		if (sym.st_shndx != SHN_UNDEF && GELF_ST_TYPE(sym.st_info) != STT_GNU_IFUNC &&
		    GELF_ST_TYPE(sym.st_info) != STT_TLS)
			slot.address = sym.st_value;
	}
	return slot;
}

static void add_relocations(struct got *got, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		if (section_at(got->tables, relocation.r_offset)) {
			const struct got_slot slot = slot_of(elf, header, &relocation);

			g_array_append_val(got->slots, slot);
		}
	}
}

static int slot_compare(const void *left, const void *right)
{
	const struct got_slot *a = left, *b = right;

	return COMPARE(a->slot, b->slot);
}

static void *got_load(struct binary *binary)
{
	static const char *const tables[] = { ".got", ".got.plt", NULL };
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", NULL };
	struct got *got = g_new(struct got, 1);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	got->slots = array_of(struct got_slot);
	got->tables = sections_named(binary->elf, tables);
	got->stubs = sections_named(binary->elf, stubs);
	while ((section = elf_nextscn(binary->elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
			add_relocations(got, binary->elf, section, &header);
	g_array_sort(got->slots, slot_compare);
	return got;
}

static void got_free(void *data)
{
	struct got *got = data;

	g_array_unref(got->slots);
	g_array_unref(got->tables);
	g_array_unref(got->stubs);
	g_free(got);
}

static const struct got *got_of(struct binary *binary)
{
	return binary_table(binary, TABLE_GOT, got_load, got_free);
}

bool got_find_slot(struct binary *binary, uint64_t address, struct got_slot *slot)
{
	const struct got *got = got_of(binary);
	const unsigned int count = array_count_up_to(got->slots, sizeof(*slot),
						     offsetof(struct got_slot, slot), address);
	g_autofree uint64_t *stored = NULL;

	if (!section_at(got->tables, address))
		return false;
	if (count && array_at(struct got_slot, got->slots, count - 1)->slot == address) {
		*slot = *array_at(struct got_slot, got->slots, count - 1);
		return true;
	}
	/* At a fixed address, or with packed relocations, the slot itself has the answer. */
	stored = binary_read(binary, address, sizeof(*stored));
	*slot = (struct got_slot){ .slot = address, .address = stored ? *stored : 0 };
	return true;
}

bool got_find_stub(struct binary *binary, uint64_t address, struct got_slot *slot)
{
	const GElf_Shdr *section = section_at(got_of(binary)->stubs, address);
	g_autofree uint8_t *code = NULL;
	uint64_t size;

	if (!section)
		return false;

	*slot = (struct got_slot){};
	size = MIN(STUB_SIZE_MAX, section->sh_addr + section->sh_size - address);
	code = binary_read(binary, address, size);
	if (code)
		got_find_slot(binary,
			      binary->machine == EM_X86_64 ? x86_plt_slot(code, size, address) :
							     arm64_plt_slot(code, size, address),
			      slot);
	return true;
}

uint64_t got_slot_of_variable(struct binary *binary, uint64_t address)
{
	array_for_each(const struct got_slot, slot, got_of(binary)->slots)
		if (slot->symbol && slot->address == address)
			return slot->slot;
	return 0;
}
