// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>
#include <unistd.h>

#include "symbols/elf.h"
#include "symbols/sites/debug_file.h"
#include "symbols/sites/inlined.h"
#include "symbols/sites/names.h"

#define NESTING_MAX 256

struct search {
	const char *name;
	char *last; /* its last component, which is all that DW_AT_name has */
	char *caller;
};

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < NESTING_MAX; i++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ?:
					       dwarf_attr(&die, DW_AT_specification, &attribute),
				       &die))
			break;
	return die;
}

/* A static function has no linkage name, even in a namespace. */
static char *qualified_name(Dwarf_Die *die)
{
	const char *symbol = string_of(die, DW_AT_linkage_name);
	Dwarf_Die declaration = declaration_of(*die);
	g_autofree Dwarf_Die *scopes = NULL;
	GString *name;
	int count;

	if (symbol && (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")))
		return name_demangle(symbol, false);

	name = g_string_new(string_of(die, DW_AT_name));
	count = dwarf_getscopes_die(&declaration, &scopes);
	for (int i = 1; i < count - 1; i++) {
		g_string_prepend(name, "::");
		g_string_prepend(name, dwarf_diename(&scopes[i]) ?: "(anonymous namespace)");
	}
	return g_string_free(name, FALSE);
}

static bool is_wanted(const struct search *search, Dwarf_Die *die)
{
	const char *last = string_of(die, DW_AT_name);
	g_autofree char *name = NULL;

	if (!last || !g_str_has_prefix(last, search->last) ||
	    !strchr("<", last[strlen(search->last)]))
		return false;
	name = qualified_name(die);
	return !strcmp(name, search->name);
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it. */
static void search_children(struct search *search, Dwarf_Die *parent, Dwarf_Die *function,
			    unsigned int depth)
{
	Dwarf_Die die;

	if (depth > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && function && is_wanted(search, &die))
			search->caller = qualified_name(function);
		else if (tag == DW_TAG_subprogram)
			search_children(search, &die, &die, depth + 1);
		else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
			 tag == DW_TAG_namespace)
			search_children(search, &die, function, depth + 1);
	} while (!search->caller && !dwarf_siblingof(&die, &die));
}

static uint64_t debug_info_size(Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Scn *section = elf_section_find(elf, ".debug_info", &header);

	if (!section)
		return UINT64_MAX;
	return header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &packed) ? packed.ch_size :
										    header.sh_size;
}

/* The mapping is brief, and its code is not read, so breakpoints in it do no harm. */
static void search_file(struct search *search, int fd, uint64_t size_limit)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf *dwarf = debug_info_size(elf) <= size_limit ?
			       dwarf_begin_elf(elf, DWARF_C_READ, NULL) :
			       NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && !search->caller &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			search_children(search, &die, NULL, 0);
	dwarf_end(dwarf);
	elf_end(elf);
}

char *inlined_find_caller(struct binary *binary, const char *name, uint64_t size_limit)
{
	g_autofree char *last = name_last_component(name);
	struct search search = { .name = name, .last = last };
	int fd;

	if (binary_has_section(binary, ".debug_info")) {
		search_file(&search, binary->fd, size_limit);
		return search.caller;
	}
	fd = debug_file_open(binary);
	if (fd >= 0) {
		search_file(&search, fd, size_limit);
		close(fd);
	}
	return search.caller;
}
