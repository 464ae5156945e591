// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/elf.h"
#include "symbols/pclntab.h"

/* PLT stubs and GOT slots, on x86-64 and arm64 alike. */
#define PLT_STUB_SIZE 16
#define GOT_SLOT_SIZE 8

int elf_open_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number. */
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	ssize_t size;
	int fd;

	if (!image)
		return -ENOENT;

	size = (ssize_t)(image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (write(fd, image, (size_t)size) == size)
		return fd;
	close(fd);
	return -EIO;
}

struct build_id elf_build_id(int fd)
{
	struct build_id id = {};
	const void *bytes;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	size = dwelf_elf_gnu_build_id(elf, &bytes);
	if (size > 0) {
		id.size = (uint8_t)MIN(size, BUILD_ID_MAX);
		memcpy(id.bytes, bytes, id.size);
	}
	elf_end(elf);
	return id;
}

static GArray *code_segments(Elf *elf)
{
	GArray *segments = array_of(GElf_Phdr);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			g_array_append_val(segments, segment);
	return segments;
}

static bool is_code_symbol(const GElf_Sym *sym, const char *name)
{
	if (!name || !*name || sym->st_shndx == SHN_UNDEF || sym->st_shndx == SHN_ABS)
		return false;

	switch (GELF_ST_TYPE(sym->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return true;
	case STT_NOTYPE: /* assembly labels, but not Arm's mapping symbols */
		return *name != '$' && GELF_ST_VISIBILITY(sym->st_other) == STV_DEFAULT;
	default:
		return false;
	}
}

static enum symbol_binding binding_of(const GElf_Sym *sym)
{
	if (GELF_ST_BIND(sym->st_info) == STB_WEAK)
		return SYMBOL_WEAK;
	return GELF_ST_BIND(sym->st_info) == STB_GLOBAL ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
}

Elf_Scn *elf_section_find(Elf *elf, const char *name, GElf_Shdr *header)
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

GBytes *elf_section_read(int fd, const char *name, size_t most)
{
	GBytes *bytes = NULL;
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	section = elf_section_find(elf, name, &header);
	data = section && header.sh_size <= most ? elf_rawdata(section, NULL) : NULL;
	if (data)
		bytes = g_bytes_new(data->d_buf, data->d_buf ? data->d_size : 0);
	elf_end(elf);
	return bytes;
}

bool elf_has_symtab(int fd)
{
	GElf_Shdr header;
	bool found;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	found = elf_section_find(elf, ".symtab", &header);
	elf_end(elf);
	return found;
}

/* A TLS descriptor's relocation is in the same section, and has no stub. */
static bool has_stub(const GElf_Rela *relocation)
{
	const uint64_t type = GELF_R_TYPE(relocation->r_info);

	return type != R_X86_64_TLSDESC && type != R_AARCH64_TLSDESC;
}

/*
 * Gives the file offset of the first stub. Static programs, mold and arm64's branch protection have
 * other layouts, which show in the size. With TLS descriptors, the table may end in a second header.
 */
static bool plt_find(Elf *elf, uint64_t stubs, bool has_descriptors, uint64_t *start)
{
	uint64_t head = 0, rest;
	GElf_Shdr section;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file) ||
	    (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
		return false;

	/* With indirect-branch tracking, calls go to a second table, which has no header. */
	if (!elf_section_find(elf, ".plt.sec", &section)) {
		if (!elf_section_find(elf, ".plt", &section))
			return false;
		head = (file.e_machine == EM_AARCH64 ? 2 : 1) * PLT_STUB_SIZE;
	}
	*start = section.sh_offset + head;
	rest = section.sh_size - stubs * PLT_STUB_SIZE;
	return rest == head || (has_descriptors && rest == 2 * head);
}

/* An indirect function has no symbol here, and is named by its resolver's address, as in objdump. */
static char *plt_stub_name(Elf *elf, const GElf_Shdr *relocations, const GElf_Rela *relocation)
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

/* No symbol table has NAME@plt. The stubs are in GOT order, which the relocations need not be. */
static void plt_add_symbols(Elf *elf, struct symtab *symtab)
{
	uint64_t start, stubs = 0, first_slot = UINT64_MAX;
	bool has_descriptors = false;
	GElf_Rela relocation;
	GElf_Shdr header = {};
	Elf_Data *data = elf_getdata(elf_section_find(elf, ".rela.plt", &header), NULL);

	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		first_slot = MIN(first_slot, relocation.r_offset);
		stubs += has_stub(&relocation);
		has_descriptors |= !has_stub(&relocation);
	}
	if (!plt_find(elf, stubs, has_descriptors, &start))
		return;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		g_autofree char *name = plt_stub_name(elf, &header, &relocation);
		const uint64_t index = (relocation.r_offset - first_slot) / GOT_SLOT_SIZE;

		if (index < stubs)
			symtab_add(symtab, (struct symbol){ .start = start + index * PLT_STUB_SIZE,
							    .size = PLT_STUB_SIZE,
							    .name = name });
	}
}

static void add_section_ends(Elf *elf, struct symtab *symtab)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_flags & SHF_EXECINSTR)
			symtab_add_end(symtab, header.sh_offset + header.sh_size);
}

/* Whether the table lists static functions, which a stripped file's .dynsym does not. */
static bool lists_all_code(Dwfl_Module *module, Elf *elf)
{
	GElf_Shdr header;
	GElf_Addr address;
	GElf_Sym sym;

	for (int i = dwfl_module_getsymtab_first_global(module); i-- > 0;)
		if (dwfl_module_getsym_info(module, i, &sym, &address, NULL, NULL, NULL) &&
		    GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			return true;
	return elf_section_find(elf, ".symtab", &header);
}

/* A symbol without a size reaches to the next, so it is of use only where none is missing. */
static void add_symbols(Dwfl_Module *module, struct symtab *symtab)
{
	GElf_Addr bias = 0, address;
	Elf *elf = dwfl_module_getelf(module, &bias);
	g_autoptr(GArray) segments = code_segments(elf);
	const int count = dwfl_module_getsymtab(module);
	const bool is_complete = lists_all_code(module, elf);
	GElf_Sym sym;

	add_section_ends(elf, symtab);
	plt_add_symbols(elf, symtab);
	pclntab_add_symbols(elf, symtab);
	for (int i = 0; i < count; i++) {
		const char *name =
			dwfl_module_getsym_info(module, i, &sym, &address, NULL, NULL, NULL);

		if (!is_code_symbol(&sym, name) || !(sym.st_size || is_complete))
			continue;
		array_for_each(const GElf_Phdr, segment, segments) {
			const uint64_t into = address - bias - segment->p_vaddr;

			if (into < segment->p_memsz)
				symtab_add(symtab,
					   (struct symbol){ .start = segment->p_offset + into,
							    .size = sym.st_size,
							    .name = name,
							    .binding = binding_of(&sym) });
		}
	}
}

/* libdwfl takes .symtab, or that of a separate debug file, or else .dynsym. */
int elf_load_symbols(int fd, const char *path, const Dwfl_Callbacks *callbacks,
		     struct symtab *symtab)
{
	const int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	Dwfl_Module *module;
	Dwfl *dwfl;

	if (own_fd < 0)
		return -errno;

	dwfl = dwfl_begin(callbacks);
	module = dwfl ? dwfl_report_elf(dwfl, path, path, own_fd, 0, true) : NULL;
	if (module) {
		dwfl_report_end(dwfl, NULL, NULL);
		add_symbols(module, symtab);
	} else {
		close(own_fd);
	}
	dwfl_end(dwfl);
	return module ? 0 : -ENOEXEC;
}
