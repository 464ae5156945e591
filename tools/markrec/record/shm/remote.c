// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "host/procfs.h"
#include "host/view.h"
#include "record/shm/remote.h"

#define OLD_LIBRARY "/libperfmark.so"

/* Far above what linkers make, and low enough that a forged header costs little. */
#define MAX_SEGMENTS 64
#define MAX_NOTES_SIZE 4096
#define MAX_BLOCKS 64

/* An ELF object: a file, or with a base its image in a process's memory. */
struct image {
	int fd;
	uint64_t base;
};

static int memory_open(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
	const int fd = open(path, O_RDWR | O_CLOEXEC);
	char byte;

	if (fd < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	/* Without an address space a read finds the end of the file, and otherwise no page. */
	if (pread(fd, &byte, sizeof(byte), 0))
		return fd;
	close(fd);
	return -ESRCH;
}

/* The files of a task without memory are root's, so they may seem forbidden. */
static bool has_memory(pid_t tid)
{
	return procfs_status_number(tid, "VmSize", 0) > 0;
}

int remote_open(struct remote *remote, pid_t pid)
{
	g_autoptr(GArray) tids = NULL;

	*remote = (struct remote){ .pid = pid, .tid = pid, .memory = memory_open(pid) };
	if (remote->memory >= 0 || has_memory(pid))
		return MIN(remote->memory, 0);

	tids = procfs_threads(pid);
	array_for_each(const pid_t, tid, tids) {
		if (*tid == pid || !has_memory(*tid))
			continue;
		remote->tid = *tid;
		remote->memory = memory_open(*tid);
		return MIN(remote->memory, 0);
	}
	return -ESRCH;
}

void remote_close(struct remote *remote)
{
	if (remote->memory >= 0)
		close(remote->memory);
}

static bool read_at(int fd, uint64_t offset, void *to, size_t size)
{
	return offset <= INT64_MAX && pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

bool remote_read(const struct remote *remote, uint64_t address, void *to, size_t size)
{
	return read_at(remote->memory, address, to, size);
}

bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size)
{
	return address <= INT64_MAX &&
	       pwrite(remote->memory, from, size, (off_t)address) == (ssize_t)size;
}

bool remote_read_block(const struct remote *remote, uint64_t address, struct control_block *block)
{
	return remote_read(remote, address, block, sizeof(*block)) &&
	       block->magic == CONTROL_MAGIC && block->self == address;
}

static unsigned int read_narrow_segments(const struct image *image, const Elf32_Ehdr *head,
					 Elf64_Phdr *segments)
{
	const unsigned int count = MIN(head->e_phnum, MAX_SEGMENTS);
	Elf32_Phdr narrow[MAX_SEGMENTS];

	if (!read_at(image->fd, image->base + head->e_phoff, narrow, count * sizeof(*narrow)))
		return 0;
	for (unsigned int i = 0; i < count; i++)
		segments[i] = (Elf64_Phdr){ .p_type = narrow[i].p_type,
					    .p_offset = narrow[i].p_offset,
					    .p_vaddr = narrow[i].p_vaddr,
					    .p_filesz = narrow[i].p_filesz,
					    .p_align = narrow[i].p_align };
	return count;
}

static unsigned int read_segments(const struct image *image, Elf64_Phdr *segments)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} head;
	unsigned int count;

	if (!read_at(image->fd, image->base, &head, sizeof(head)) ||
	    memcmp(head.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return 0;
	if (head.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return read_narrow_segments(image, &head.narrow, segments);

	count = MIN(head.wide.e_phnum, MAX_SEGMENTS);
	return read_at(image->fd, image->base + head.wide.e_phoff, segments,
		       count * sizeof(*segments)) ?
		       count :
		       0;
}

static bool search_notes(int fd, uint64_t start, const Elf64_Phdr *segment, uint64_t *block)
{
	const size_t size = (size_t)MIN(segment->p_filesz, MAX_NOTES_SIZE);
	const size_t alignment = segment->p_align == 8 ? 8 : 4;
	uint8_t notes[MAX_NOTES_SIZE];
	struct cursor in = cursor_over(notes, read_at(fd, start, notes, size) ? size : 0);

	while (cursor_left(&in)) {
		const char *name;
		const uint8_t *content;
		Elf64_Nhdr head;
		int32_t offset;

		cursor_copy(&in, &head, sizeof(head));
		name = cursor_take(&in, head.n_namesz);
		cursor_take(&in, (size_t)(notes - in.at) % alignment);
		content = cursor_take(&in, head.n_descsz);
		if (!in.overrun && head.n_type == CONTROL_NOTE_TYPE &&
		    head.n_namesz == sizeof(CONTROL_NOTE_NAME) && head.n_descsz == sizeof(offset) &&
		    !memcmp(name, CONTROL_NOTE_NAME, sizeof(CONTROL_NOTE_NAME))) {
			memcpy(&offset, content, sizeof(offset));
			*block = start + (uint64_t)(content - notes) + (uint64_t)offset;
			return true;
		}
		cursor_take(&in, (size_t)(notes - in.at) % alignment);
	}
	return false;
}

/* The block's address means nothing for a file. */
static bool image_find_block(const struct image *image, uint64_t *block)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	const unsigned int count = read_segments(image, segments);
	uint64_t bias = image->base;

	for (unsigned int i = 0; i < count; i++) {
		if (segments[i].p_type == PT_LOAD) {
			bias -= segments[i].p_vaddr - segments[i].p_offset;
			break;
		}
	}
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_NOTE &&
		    search_notes(image->fd,
				 image->base ? bias + segment->p_vaddr : segment->p_offset, segment,
				 block))
			return true;
	return false;
}

int remote_file_has_library(pid_t pid, const char *path)
{
	struct image image = { .fd = view_open_regular(pid, path) };
	uint64_t block;
	bool has_block;

	if (image.fd < 0)
		image.fd = regular_file_open(path);
	if (image.fd < 0)
		return -1;
	has_block = image_find_block(&image, &block);
	close(image.fd);
	return has_block;
}

static void search_object(const struct remote *remote, uint64_t base, const char *path,
			  struct remote_libraries *found)
{
	bool has_block;
	uint64_t block;

	if (remote->memory < 0) {
		has_block = remote_file_has_library(remote->tid, path) > 0;
	} else {
		has_block = image_find_block(&(struct image){ remote->memory, base }, &block);
		if (has_block && found->blocks->len < MAX_BLOCKS)
			g_array_append_val(found->blocks, block);
	}
	found->has_current |= has_block;
	found->has_old |= !has_block && g_str_has_prefix(strrchr(path, '/'), OLD_LIBRARY);
}

/* An object starts with a private mapping of its file's start, and then or there has code. */
bool remote_find_libraries(const struct remote *remote, struct remote_libraries *found)
{
	g_autofree char *maps = procfs_read(remote->tid, "maps");
	uint64_t base = 0, last_inode = 0;
	char *rest = maps, *line;

	while ((line = strsep(&rest, "\n"))) {
		uint64_t start, offset, inode;
		char access[5];
		int path_at = 0;

		if (sscanf(line, "%" SCNx64 "-%*x %4s %" SCNx64 " %*s %" SCNu64 " %n", &start,
			   access, &offset, &inode, &path_at) < 4 ||
		    line[path_at] != '/')
			continue;
		if (inode != last_inode)
			base = !offset && access[3] == 'p' ? start : 0;
		last_inode = inode;
		if (base && access[2] == 'x') {
			search_object(remote, base, line + path_at, found);
			base = 0;
		}
	}
	return maps;
}

uint32_t remote_seccomp_filters(const struct remote *remote)
{
	g_autoptr(GArray) tids = procfs_threads(remote->pid);
	int64_t most = 0;

	array_for_each(const pid_t, tid, tids) {
		const int64_t mode = procfs_status_number(*tid, "Seccomp", 0);

		if (mode == SECCOMP_MODE_STRICT)
			return UINT32_MAX;
		if (mode > 0)
			most = MAX(most, MAX(procfs_status_number(*tid, "Seccomp_filters", 0), 1));
	}
	return (uint32_t)most;
}
