// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "symbols/elf.h"
#include "symbols/sites/root.h"

/* O_PATH, since merely opening a device can have effects. */
static int resolve_in_root(pid_t pid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	g_autofree char *link = g_strdup_printf("/proc/%d/root", pid);
	const int root = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd;

	if (root < 0)
		return -errno;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd < 0)
		fd = -errno;
	close(root);
	return fd;
}

int root_open(pid_t pid, const char *path)
{
	g_autofree char *link = NULL;
	int found, fd;

	if (!pid)
		return regular_file_open(path);

	found = resolve_in_root(pid, path);
	if (found < 0)
		return found;
	link = g_strdup_printf("/proc/self/fd/%d", found);
	fd = regular_file_open(link);
	close(found);
	return fd;
}

/* On btrfs and overlayfs, whose devices are anonymous, stat() gives another device than maps. */
static int keep_if_mapped(int fd, const struct mapping *mapping)
{
	struct stat st;

	if (fd < 0)
		return fd;
	if (!fstat(fd, &st) && st.st_ino == mapping->inode &&
	    (st.st_dev == mapping->device || !major(st.st_dev)))
		return fd;
	close(fd);
	return -ESTALE;
}

int root_open_mapped(const struct mapping *mapping, const char *path)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						mapping->pid, mapping->start, mapping->end);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", mapping->pid);
	int fd = regular_file_open(link);

	/* map_files takes privilege. In maps, a chrooted process's paths start at our root. */
	if (fd < 0)
		fd = keep_if_mapped(regular_file_open(program), mapping);
	if (fd < 0)
		fd = keep_if_mapped(root_open(mapping->pid, path), mapping);
	if (fd < 0)
		fd = keep_if_mapped(regular_file_open(path), mapping);
	return fd;
}
