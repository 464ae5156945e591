// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "proto/ring.h"
#include "record/runtime_dir.h"

#define SHARED_MEMORY "/dev/shm"

static char *path_of(const struct doorway *doorway, const char *file)
{
	return g_strconcat(doorway->dir, file, NULL);
}

/* Rather in memory, where a service's private /tmp does not hide it. */
static int folder_create(struct doorway *doorway, const char *purpose)
{
	const char *parent = access(SHARED_MEMORY, W_OK) ? g_get_tmp_dir() : SHARED_MEMORY;
	g_autofree char *dir = g_canonicalize_filename("markrec-XXXXXX", parent);

	if (!mkdtemp(dir) || chmod(dir, 0700)) {
		note("cannot make a folder in %s for %s: %m", parent, purpose);
		suggest("a writable " SHARED_MEMORY ", or TMPDIR");
		return -errno;
	}
	doorway->dir = g_steal_pointer(&dir);
	return 0;
}

static int status_create(struct doorway *doorway, const char *purpose, const void *status,
			 size_t size)
{
	g_autofree char *path = path_of(doorway, RING_STATUS_FILE);

	doorway->status_fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (doorway->status_fd < 0 || fchmod(doorway->status_fd, 0600) ||
	    write(doorway->status_fd, status, size) != (ssize_t)size)
		return fail(-EIO, "cannot write %s for %s: %m", path, purpose);
	return 0;
}

static int socket_create(struct doorway *doorway)
{
	g_autofree char *path = path_of(doorway, RING_SOCKET_FILE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >=
	    sizeof(address.sun_path)) {
		note("cannot listen on %s: the path is too long for a socket", path);
		suggest("a shorter TMPDIR");
		return -ENAMETOOLONG;
	}

	doorway->socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (doorway->socket_fd < 0 ||
	    bind(doorway->socket_fd, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(path, 0600) || listen(doorway->socket_fd, INT_MAX))
		return fail(-errno, "cannot listen on %s: %m", path);
	return 0;
}

int doorway_open(struct doorway *doorway, const char *purpose, const void *status, size_t size)
{
	int err;

	*doorway = (struct doorway){ .status_fd = -1, .socket_fd = -1 };
	err = folder_create(doorway, purpose);
	if (!err)
		err = status_create(doorway, purpose, status, size);
	return err ? err : socket_create(doorway);
}

void doorway_close(struct doorway *doorway)
{
	if (doorway->socket_fd >= 0)
		close(doorway->socket_fd);
	if (doorway->status_fd >= 0)
		close(doorway->status_fd);
	if (doorway->dir) {
		g_autofree char *status = path_of(doorway, RING_STATUS_FILE);
		g_autofree char *socket = path_of(doorway, RING_SOCKET_FILE);

		unlink(status);
		unlink(socket);
		rmdir(doorway->dir);
	}
	g_free(doorway->dir);
}

pid_t doorway_trusted_peer(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return 0;
	return peer.uid == geteuid() ? peer.pid : 0;
}
