/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_SYMBOLS_ELF_H
#define MARKREC_SYMBOLS_ELF_H

#include <elfutils/libdwfl.h>
#include <gelf.h>

#include "perfdata/header.h"
#include "symbols/symtab.h"

/* Returns a descriptor or an error. */
int elf_open_own_vdso(void);

/* The result's size is 0 if the file has no build id. */
struct build_id elf_build_id(int fd);

bool elf_has_symtab(int fd);

/* Returns NULL if there is no such section, and the header is then undefined. */
Elf_Scn *elf_section_find(Elf *elf, const char *name, GElf_Shdr *header);

/* Returns the section's bytes, of which .tbss has none; or NULL if it is absent or too large. */
GBytes *elf_section_read(int fd, const char *name, size_t most);

/* Adds the file's functions, with file offsets for addresses, as in mmap records. */
int elf_load_symbols(int fd, const char *path, const Dwfl_Callbacks *callbacks,
		     struct symtab *symtab);

#endif
