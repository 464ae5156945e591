// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/elf.h"
#include "symbols/identity.h"
#include "symbols/sites/binary.h"

struct binary *binary_new(const char *path, pid_t pid, int fd)
{
	struct binary *binary = g_new0(struct binary, 1);

	binary->path = g_strdup(path);
	binary->pid = pid;
	binary->fd = fd;
	binary->mappings = array_of(struct file_mapping);
	binary->segments = array_of(GElf_Phdr);
	return binary;
}

void binary_free(struct binary *binary)
{
	for (int i = 0; i < BINARY_TABLES; i++)
		if (binary->tables[i].data)
			binary->tables[i].destroy(binary->tables[i].data);
	elf_end(binary->elf);
	if (binary->fd >= 0)
		close(binary->fd);
	g_array_unref(binary->mappings);
	g_array_unref(binary->segments);
	g_free(binary->problem);
	g_free(binary->label);
	g_free(binary->path);
	g_free(binary);
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

int binary_fd(const struct binary *binary)
{
	return binary->fd;
}

static char *check_header(Elf *elf, GElf_Ehdr *header)
{
	if (!gelf_getehdr(elf, header))
		return g_strdup("it is not an ELF file");
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return g_strdup("it is a 32-bit file, and only x86-64 and arm64 are supported");
	if (header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
		return g_strdup_printf(
			"it is for ELF machine %u, and only x86-64 and little-endian arm64 are supported",
			header->e_machine);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return g_strdup("it is neither a program nor a shared library");
	return NULL;
}

/* Any of the processes may have exited by now. */
static char *open_mapped(struct binary *binary)
{
	array_for_each(const struct file_mapping, mapping, binary->mappings) {
		binary->fd = file_open_mapped(mapping, binary->path);
		if (binary->fd >= 0) {
			binary->pid = mapping->pid;
			return NULL;
		}
	}
	if (binary->fd == -ESTALE || binary->fd == -ENOENT)
		return g_strdup("the mapped file is no longer at that path");
	return g_strdup(g_strerror(-binary->fd));
}

bool binary_load(struct binary *binary)
{
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (binary->elf || binary->problem)
		return !binary->problem;
	if (binary->fd < 0)
		binary->problem = open_mapped(binary);
	if (binary->problem)
		return false;

	/* Not mmap: the kernel writes breakpoints into every private mapping of a probed file. */
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	binary->problem = check_header(binary->elf, &header);
	if (binary->problem)
		return false;

	binary->machine = header.e_machine;
	g_array_set_size(binary->segments, 0);
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			g_array_append_val(binary->segments, segment);
	return true;
}

void binary_park(struct binary *binary)
{
	if (binary->is_in_use || !binary->mappings->len || binary->fd < 0)
		return;

	elf_end(binary->elf);
	close(binary->fd);
	binary->elf = NULL;
	binary->fd = -1;
}

bool binary_use(struct binary *binary)
{
	binary->is_in_use = true;
	return binary_load(binary);
}

void *binary_table(struct binary *binary, enum binary_table table, void *(*load)(struct binary *),
		   GDestroyNotify destroy)
{
	if (!binary->tables[table].data) {
		binary->tables[table].data = load(binary);
		binary->tables[table].destroy = destroy;
	}
	return binary->tables[table].data;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t size, uint32_t flags,
		      uint64_t *offset)
{
	array_for_each(const GElf_Phdr, segment, binary->segments) {
		const uint64_t into = address - segment->p_vaddr;

		if ((segment->p_flags & flags) == flags && into < segment->p_filesz &&
		    size <= segment->p_filesz - into) {
			*offset = segment->p_offset + into;
			return true;
		}
	}
	return false;
}

bool binary_is_code(const struct binary *binary, uint64_t address)
{
	uint64_t offset;

	return binary_offset_of(binary, address, 1, PF_X, &offset);
}

uint64_t binary_address_of(const struct binary *binary, uint64_t offset)
{
	array_for_each(const GElf_Phdr, segment, binary->segments)
		if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz)
			return segment->p_vaddr + offset - segment->p_offset;
	return 0;
}

void *binary_read(const struct binary *binary, uint64_t address, uint64_t size)
{
	g_autofree void *bytes = NULL;
	uint64_t offset;

	if (!binary_offset_of(binary, address, size, 0, &offset))
		return NULL;
	bytes = g_try_malloc(size);
	if (!bytes || pread(binary->fd, bytes, size, (off_t)offset) != (ssize_t)size)
		return NULL;
	return g_steal_pointer(&bytes);
}

bool binary_has_section(const struct binary *binary, const char *name)
{
	GElf_Shdr header;

	return elf_section_find(binary->elf, name, &header);
}
