// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "host/view.h"
#include "symbols/elf.h"
#include "symbols/sites/debug_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define CRC32_POLYNOMIAL 0xedb88320

struct identity {
	struct build_id id;
	GElf_Word crc; /* of the debug file, for a binary without a build id */
};

static uint32_t crc_of_file(int fd)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t block[16 << 10];
	ssize_t size;

	for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC32_POLYNOMIAL : 0);
	}
	while ((size = read(fd, block, sizeof(block))) > 0)
		for (ssize_t i = 0; i < size; i++)
			crc = table[(crc ^ block[i]) & UINT8_MAX] ^ crc >> 8;
	return ~crc;
}

/* Another build's symbols would put breakpoints into the middle of instructions. */
static bool belongs(int fd, const struct identity *identity)
{
	const struct build_id id = elf_build_id(fd);

	if (!identity->id.size)
		return crc_of_file(fd) == identity->crc;
	return id.size == identity->id.size && !memcmp(id.bytes, identity->id.bytes, id.size);
}

static char *path_of_build_id(const struct build_id *id)
{
	GString *path = g_string_new(DEBUG_DIRECTORY "/.build-id/");

	for (unsigned int i = 0; i < id->size; i++)
		g_string_append_printf(path, "%02x%s", id->bytes[i], i ? "" : "/");
	return g_string_free(g_string_append(path, ".debug"), FALSE);
}

static void add_linked_paths(GPtrArray *paths, const struct binary *binary, const char *link)
{
	g_autofree char *real = binary->pid ? NULL : realpath(binary->path, NULL);
	g_autofree char *directory = g_path_get_dirname(real ?: binary->path);

	/* The link may have the binary's own name. */
	if (!g_str_has_suffix(real ?: binary->path, link))
		g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
	g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
	g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, directory, link, NULL));
}

static int open_first(pid_t pid, const GPtrArray *paths, const struct identity *identity)
{
	pointers_for_each(const char, path, paths) {
		const int fd = view_open_regular(pid, path);

		if (fd < 0)
			continue;
		if (belongs(fd, identity))
			return fd;
		close(fd);
	}
	return -ENOENT;
}

int debug_file_open(const struct binary *binary)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	struct identity identity = { .id = elf_build_id(binary->fd) };
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &identity.crc);
	int fd;

	if (identity.id.size)
		g_ptr_array_add(paths, path_of_build_id(&identity.id));
	if (link)
		add_linked_paths(paths, binary, link);

	fd = open_first(binary->pid, paths, &identity);
	return fd < 0 && binary->pid ? open_first(0, paths, &identity) : fd;
}
