// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/view.h"

int regular_file_open(const char *path)
{
	struct stat st;
	int fd;

	/* The path is not to be trusted, and merely opening a device can have effects. */
	if (stat(path, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return -ENOEXEC;

	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int view_open(pid_t tid, const char *path, int flags)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/root", tid);
	const struct open_how how = { .flags = (uint64_t)flags | O_CLOEXEC,
				      .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	const int root = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd;

	if (root < 0)
		return -errno;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	fd = fd < 0 ? -errno : fd;
	close(root);
	return fd;
}

/* The handle keeps the task from putting a device at the path after the check. */
int view_open_regular(pid_t tid, const char *path)
{
	g_autofree char *link = NULL;
	int handle, fd;

	if (!tid)
		return regular_file_open(path);

	handle = view_open(tid, path, O_PATH);
	if (handle < 0)
		return handle;
	link = g_strdup_printf("/proc/self/fd/%d", handle);
	fd = regular_file_open(link);
	close(handle);
	return fd;
}
