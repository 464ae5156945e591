// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "proto/arena.h"
#include "record/runtime_dir.h"

#define SHARED_MEMORY ARENA_DIRECTORY
#define NEEDED_BLOCKS 2
#define NEEDED_FILES 4

static char *path_of(const struct runtime_dir *dir, const char *name)
{
	return g_strconcat(dir->path, name, NULL);
}

static bool has_room(const char *directory)
{
	struct statvfs system;

	return !access(directory, W_OK) && !statvfs(directory, &system) &&
	       (!system.f_blocks || system.f_bavail >= NEEDED_BLOCKS) &&
	       (!system.f_files || system.f_favail >= NEEDED_FILES);
}

/* Prefers shared memory, where a service's private /tmp does not hide the directory. */
static int create_dir(struct runtime_dir *dir, const char *purpose)
{
	const char *parent = has_room(SHARED_MEMORY) ? SHARED_MEMORY : g_get_tmp_dir();
	g_autofree char *path = g_canonicalize_filename(ARENA_DIRECTORY_PREFIX "XXXXXX", parent);

	if (!mkdtemp(path) || chmod(path, 0700)) {
		note("cannot make a directory in %s for %s: %m", parent, purpose);
		suggest("a writable " SHARED_MEMORY ", or TMPDIR");
		return -errno;
	}
	dir->path = g_steal_pointer(&path);
	return 0;
}

static int create_status(struct runtime_dir *dir, const char *purpose, const void *status,
			 size_t size)
{
	g_autofree char *file = path_of(dir, RING_STATUS_FILE);

	dir->status_fd = open(file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (dir->status_fd < 0 || fchmod(dir->status_fd, 0600) ||
	    write(dir->status_fd, status, size) != (ssize_t)size)
		return fail(-EIO, "cannot write %s for %s: %m", file, purpose);
	return 0;
}

static int create_socket(struct runtime_dir *dir)
{
	g_autofree char *file = path_of(dir, RING_SOCKET_FILE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (g_strlcpy(address.sun_path, file, sizeof(address.sun_path)) >=
	    sizeof(address.sun_path)) {
		note("cannot listen on %s: the path is too long for a socket", file);
		suggest("a shorter TMPDIR");
		return -ENAMETOOLONG;
	}

	dir->socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (dir->socket_fd < 0 ||
	    bind(dir->socket_fd, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(file, 0600) || listen(dir->socket_fd, INT_MAX))
		return fail(-errno, "cannot listen on %s: %m", file);
	return 0;
}

int runtime_dir_open(struct runtime_dir *dir, const char *purpose, const void *status, size_t size)
{
	int err;

	*dir = (struct runtime_dir){ .status_fd = -1, .socket_fd = -1 };
	err = create_dir(dir, purpose);
	if (!err)
		err = create_status(dir, purpose, status, size);
	return err ? err : create_socket(dir);
}

int runtime_dir_publish(struct runtime_dir *dir, const char *name, const void *content, size_t size)
{
	g_autofree char *socket = path_of(dir, RING_SOCKET_FILE);
	int fd;

	dir->published = path_of(dir, name);
	fd = open(dir->published, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (fd >= 0 && !fchmod(fd, 0644) && write(fd, content, size) == (ssize_t)size &&
	    (geteuid() || (!chmod(socket, 0666) && !chmod(dir->path, 0711))))
		return fd;

	note("cannot write %s: %m", dir->published);
	if (fd >= 0)
		close(fd);
	return -EIO;
}

void runtime_dir_close(struct runtime_dir *dir)
{
	if (dir->socket_fd >= 0)
		close(dir->socket_fd);
	if (dir->status_fd >= 0)
		close(dir->status_fd);
	if (dir->published)
		unlink(dir->published);
	if (dir->path) {
		g_autofree char *status = path_of(dir, RING_STATUS_FILE);
		g_autofree char *socket = path_of(dir, RING_SOCKET_FILE);

		unlink(status);
		unlink(socket);
		rmdir(dir->path);
	}
	g_free(dir->published);
	g_free(dir->path);
}

void runtime_dir_write(const struct runtime_dir *dir, off_t offset, uint32_t value)
{
	if (dir->status_fd >= 0 && pwrite(dir->status_fd, &value, sizeof(value), offset) < 0)
		note("cannot update the status file that the programs read: %m");
}

void runtime_dir_read(const struct runtime_dir *dir, void *status, size_t size)
{
	if (pread(dir->status_fd, status, size, 0) != (ssize_t)size)
		memset(status, 0, size);
}

pid_t runtime_dir_trusted_peer(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return 0;
	return peer.uid == geteuid() ? peer.pid : 0;
}
