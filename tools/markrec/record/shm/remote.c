// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/perfmark.h>
#include <linux/seccomp.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "host/procfs.h"
#include "record/shm/control_note.h"
#include "record/shm/remote.h"

#define SHARED_LIBRARY "/libperfmark.so"

/* Bounds what a process can make markrec keep. */
#define MAX_BLOCKS 64

/* Without an address space a read finds the end of the file, and otherwise no page. */
static bool memory_is_alive(int fd)
{
	char byte;

	return pread(fd, &byte, sizeof(byte), 0);
}

static int memory_open(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
	const int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	if (memory_is_alive(fd))
		return fd;
	close(fd);
	return -ESRCH;
}

/* The files of a task without memory are root's, so they may seem forbidden. */
int remote_open(struct remote *remote, pid_t pid)
{
	g_autoptr(GArray) tids = NULL;

	*remote = (struct remote){ .pid = pid, .tid = pid, .memory = memory_open(pid) };
	if (remote->memory >= 0 || procfs_has_memory(pid))
		return MIN(remote->memory, 0);

	tids = procfs_threads(pid);
	array_for_each(const pid_t, tid, tids) {
		if (*tid == pid || !procfs_has_memory(*tid))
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
	remote->memory = -1;
}

bool remote_is_alive(const struct remote *remote)
{
	return remote->memory >= 0 && memory_is_alive(remote->memory);
}

bool remote_read(const struct remote *remote, uint64_t address, void *to, size_t size)
{
	return address <= INT64_MAX &&
	       pread(remote->memory, to, size, (off_t)address) == (ssize_t)size;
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

/* A shared library that an upgrade has replaced may be out of reach, but its name says enough. */
static void search_object(const struct remote *remote, struct library_files *files,
			  const struct file_mapping *mapping, uint64_t base, const char *path,
			  struct remote_libraries *found)
{
	enum library_kind kind;
	uint64_t block;

	if (remote->memory >= 0 && control_note_find(remote->memory, base, &block)) {
		if (found->blocks->len < MAX_BLOCKS)
			g_array_append_val(found->blocks, block);
		found->has_current = true;
		return;
	}
	kind = library_files_check(files, mapping, path);
	found->has_current |= kind == LIBRARY_CURRENT;
	found->has_old |=
		kind == LIBRARY_OLD || (kind == LIBRARY_UNKNOWN && remote->memory >= 0 &&
					g_str_has_prefix(strrchr(path, '/'), SHARED_LIBRARY));
}

/* An object starts with a private mapping of its file's start, and then or there has code. */
bool remote_find_libraries(const struct remote *remote, struct library_files *files,
			   struct remote_libraries *found)
{
	g_autofree char *maps = procfs_read(remote->tid, "maps");
	struct file_mapping mapping = { .pid = remote->tid };
	uint64_t base = 0, last_inode = 0;

	for (char *rest = maps; rest;) {
		char access[5];
		uint64_t offset;
		const char *path =
			file_mapping_parse(strsep(&rest, "\n"), &mapping, access, &offset);

		if (!path)
			continue;
		found->has_device |= g_str_has_prefix(path, PERFMARK_DEVICE);
		if (mapping.identity.inode != last_inode)
			base = !offset && access[3] == 'p' ? mapping.start : 0;
		last_inode = mapping.identity.inode;
		if (base && access[2] == 'x') {
			search_object(remote, files, &mapping, base, path, found);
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
