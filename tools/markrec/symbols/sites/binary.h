/* SPDX-License-Identifier: GPL-2.0 */
/* One ELF file, opened on first use. An address is a virtual one, as in the file's symbols. */
#ifndef MARKREC_SYMBOLS_SITES_BINARY_H
#define MARKREC_SYMBOLS_SITES_BINARY_H

#include <gelf.h>
#include <sys/types.h>

#include "symbols/sites/sites.h"

/* What other files of this directory read from a binary, each once. */
enum binary_table {
	TABLE_SYMBOLS,
	TABLE_FRAMES,
	TABLE_GOT,
	TABLE_BODIES,
	TABLE_USDT,
	BINARY_TABLES,
};

struct binary {
	char *path;
	char *label; /* the shortest name that picks it among the binaries */
	pid_t pid; /* the process under whose root the path lies, or 0 */
	GArray *mappings; /* struct file_mapping: the ways to open a process's file */
	bool is_program;
	bool is_in_use; /* see binary_use() */
	char *problem; /* why binary_load() failed */

	/* Valid after binary_load(). */
	int fd;
	Elf *elf;
	uint16_t machine; /* EM_X86_64 or EM_AARCH64 */
	GArray *segments; /* GElf_Phdr: the loaded ones */

	struct {
		void *data;
		GDestroyNotify destroy;
	} tables[BINARY_TABLES];
};

/* Takes over the descriptor. Without one, the caller adds mappings. */
struct binary *binary_new(const char *path, pid_t pid, int fd);
void binary_free(struct binary *binary);
bool binary_load(struct binary *binary);

/* Closes a process's file that is not in use. Its symbols and USDT probes stay valid. */
void binary_park(struct binary *binary);

/* Loads it for good. */
bool binary_use(struct binary *binary);

void *binary_table(struct binary *binary, enum binary_table table, void *(*load)(struct binary *),
		   GDestroyNotify destroy);

/* Fails unless the file has those bytes in a segment with those PF_ flags. */
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t size, uint32_t flags,
		      uint64_t *offset);
bool binary_is_code(const struct binary *binary, uint64_t address);

/* The address of the code at this offset. */
uint64_t binary_address_of(const struct binary *binary, uint64_t offset);

/* Returns the bytes for g_free(), or NULL. */
void *binary_read(const struct binary *binary, uint64_t address, uint64_t size);
bool binary_has_section(const struct binary *binary, const char *name);

#endif
