// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "proto/arena.h"
#include "record/shm/control_note.h"
#include "record/shm/library_files.h"
#include "symbols/elf.h"

/* The recording waits while a section is read. */
#define MAX_SECTION_SIZE (32 << 20)

/* Bounds the memory of a long recording. */
#define MAX_FILES 65536

struct library_files {
	GHashTable *kinds; /* a file's identity and path -> enum library_kind */
};

struct library_files *library_files_new(void)
{
	struct library_files *files = g_new(struct library_files, 1);

	files->kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return files;
}

void library_files_free(struct library_files *files)
{
	g_hash_table_unref(files->kinds);
	g_free(files);
}

static bool has_text(GBytes *section, const char *text)
{
	size_t size = 0;
	const void *bytes = section ? g_bytes_get_data(section, &size) : NULL;

	return bytes && memmem(bytes, size, text, strlen(text));
}

/*
 * Release 0.1 has no note, so it is known by its strings. Its thread-local rings and its call of
 * memfd_create() rule out most files first. markrec itself has the strings of both versions.
 */
static bool has_old_library(int fd)
{
	g_autoptr(GBytes) locals = elf_section_read(fd, ".tbss", MAX_SECTION_SIZE);
	g_autoptr(GBytes) imports = NULL, constants = NULL;

	if (!locals)
		return false;
	imports = elf_section_read(fd, ".dynstr", MAX_SECTION_SIZE);
	if (imports && g_bytes_get_size(imports) > 1 && !has_text(imports, "memfd_create"))
		return false;
	constants = elf_section_read(fd, ".rodata", MAX_SECTION_SIZE);
	return has_text(constants, RING_ENVIRONMENT) && has_text(constants, RING_MEMFD_NAME) &&
	       !has_text(constants, ARENA_NAME);
}

static enum library_kind read_kind(const struct file_mapping *mapping, const char *path)
{
	const int fd = file_open_mapped(mapping, path);
	enum library_kind kind;
	uint64_t block;

	if (fd < 0)
		return LIBRARY_UNKNOWN;
	if (control_note_find(fd, 0, &block))
		kind = LIBRARY_CURRENT;
	else
		kind = has_old_library(fd) ? LIBRARY_OLD : LIBRARY_NONE;
	close(fd);
	return kind;
}

enum library_kind library_files_check(struct library_files *files,
				      const struct file_mapping *mapping, const char *path)
{
	const struct file_identity *identity = &mapping->identity;
	g_autofree char *id = g_base64_encode(identity->build_id.bytes, identity->build_id.size);
	g_autofree char *key = g_strdup_printf("%s %jx %" PRIx64 " %s", id,
					       (uintmax_t)identity->device, identity->inode, path);
	enum library_kind kind = GPOINTER_TO_UINT(g_hash_table_lookup(files->kinds, key));

	if (kind != LIBRARY_UNKNOWN)
		return kind;

	kind = read_kind(mapping, path);
	if (g_hash_table_size(files->kinds) == MAX_FILES)
		g_hash_table_remove_all(files->kinds);
	if (kind != LIBRARY_UNKNOWN)
		g_hash_table_insert(files->kinds, g_steal_pointer(&key), GUINT_TO_POINTER(kind));
	return kind;
}
