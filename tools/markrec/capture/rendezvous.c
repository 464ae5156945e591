// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "array.h"
#include "capture/rendezvous.h"
#include "diagnostic.h"

/* Each holds a descriptor. The rest wait in the socket's queue. */
#define MAX_WAITING 256

#define SHARED_MEMORY "/dev/shm"

struct connection {
	int fd;
	uint64_t serial;
};

static char *path_of(const struct rendezvous *rendezvous, const char *file)
{
	return g_strconcat(rendezvous->folder, file, NULL);
}

/* Rather in memory, where a service's private /tmp does not hide it. */
static int folder_create(struct rendezvous *rendezvous)
{
	const char *parent = access(SHARED_MEMORY, W_OK) ? g_get_tmp_dir() : SHARED_MEMORY;
	g_autofree char *folder = g_canonicalize_filename("markrec-XXXXXX", parent);

	if (!mkdtemp(folder) || chmod(folder, 0700)) {
		note("cannot make a folder in %s for the ring transport: %m", parent);
		suggest("a writable " SHARED_MEMORY ", or TMPDIR");
		return -errno;
	}
	rendezvous->folder = g_steal_pointer(&folder);
	return 0;
}

/* We never map it, so a program that shrinks it cannot make us fault. */
static int status_create(struct rendezvous *rendezvous, enum ring_clock clock, uint32_t chunks)
{
	g_autofree char *path = path_of(rendezvous, RING_STATUS_FILE);
	struct ring_status status;
	struct stat st = {};

	stat("/proc/self/ns/pid", &st);
	memset(&status, 0, sizeof(status));
	status.magic = RING_MAGIC;
	status.version = RING_VERSION;
	status.recording = 1;
	status.clock = clock;
	status.chunks = chunks;
	status.pid_namespace = st.st_ino;

	rendezvous->status_fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (rendezvous->status_fd < 0 || fchmod(rendezvous->status_fd, 0600) ||
	    write(rendezvous->status_fd, &status, sizeof(status)) != sizeof(status))
		return fail(-EIO, "cannot write %s for the ring transport: %m", path);
	return 0;
}

static int socket_create(struct rendezvous *rendezvous)
{
	g_autofree char *path = path_of(rendezvous, RING_SOCKET_FILE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >=
	    sizeof(address.sun_path)) {
		note("cannot listen on %s: the path is too long for a socket", path);
		suggest("a shorter TMPDIR");
		return -ENAMETOOLONG;
	}

	rendezvous->socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (rendezvous->socket_fd < 0 ||
	    bind(rendezvous->socket_fd, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(path, 0600) || listen(rendezvous->socket_fd, INT_MAX))
		return fail(-errno, "cannot listen on %s: %m", path);
	return 0;
}

int rendezvous_open(struct rendezvous *rendezvous, enum ring_clock clock, uint32_t chunks)
{
	int err;

	*rendezvous = (struct rendezvous){ .status_fd = -1,
					   .socket_fd = -1,
					   .waiting = array_of(struct connection) };
	err = folder_create(rendezvous);
	if (!err)
		err = status_create(rendezvous, clock, chunks);
	return err ? err : socket_create(rendezvous);
}

void rendezvous_close(struct rendezvous *rendezvous)
{
	array_for_each(const struct connection, connection, rendezvous->waiting)
		close(connection->fd);
	g_array_unref(rendezvous->waiting);
	if (rendezvous->socket_fd >= 0)
		close(rendezvous->socket_fd);
	if (rendezvous->status_fd >= 0) {
		rendezvous_stop(rendezvous);
		close(rendezvous->status_fd);
	}
	if (rendezvous->folder) {
		g_autofree char *status = path_of(rendezvous, RING_STATUS_FILE);
		g_autofree char *socket = path_of(rendezvous, RING_SOCKET_FILE);

		unlink(status);
		unlink(socket);
		rmdir(rendezvous->folder);
	}
	g_free(rendezvous->folder);
}

/* Returns the peer's pid if it is this user's and we can see it, or else 0. */
static pid_t trusted_peer(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return 0;
	return peer.uid == geteuid() ? peer.pid : 0;
}

/* Returns 1 with an offer, 0 if the peer left without one, or an error. */
static int offer_receive(int connection, struct offer *offer)
{
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = {} };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &offer->hello, sizeof(offer->hello) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		/* Without the padding, into which the kernel would fit a second descriptor. */
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t size;

	offer->pid = trusted_peer(connection);
	if (!offer->pid)
		return -EPERM;

	size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
	/*
	 * The kernel looks at the queue and then for a hang-up, so a peer that sends and leaves in
	 * between reads as gone. By the second look the queue is final.
	 */
	if (!size && !message.msg_controllen) {
		message.msg_controllen = CMSG_LEN(sizeof(int));
		size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
	}
	if (size < 0)
		return -errno;
	if (rights.head.cmsg_type != SCM_RIGHTS || rights.head.cmsg_len != CMSG_LEN(sizeof(int)))
		return size ? -EPROTO : 0;

	memcpy(&offer->fd, CMSG_DATA(&rights.head), sizeof(offer->fd));
	if (size == sizeof(offer->hello) && offer->hello.version == RING_VERSION)
		return 1;
	close(offer->fd);
	return -EPROTO;
}

static void serve(struct rendezvous *rendezvous, struct connection connection, GArray *offers)
{
	struct offer offer = { .serial = connection.serial };
	const int status = offer_receive(connection.fd, &offer);

	if (status == -EAGAIN) {
		g_array_append_val(rendezvous->waiting, connection);
		return;
	}
	if (status > 0)
		g_array_append_val(offers, offer);
	rendezvous->refused += status < 0;
	close(connection.fd);
}

bool rendezvous_collect(struct rendezvous *rendezvous, GArray *offers)
{
	g_autoptr(GArray) waited = rendezvous->waiting;

	rendezvous->waiting = array_of(struct connection);
	array_for_each(const struct connection, connection, waited)
		serve(rendezvous, *connection, offers);

	for (unsigned int held = rendezvous->waiting->len + offers->len; held < MAX_WAITING;
	     held++) {
		const int fd =
			accept4(rendezvous->socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return false;
		serve(rendezvous, (struct connection){ fd, ++rendezvous->accepted }, offers);
	}
	return rendezvous->waiting->len < MAX_WAITING;
}

void rendezvous_stop(const struct rendezvous *rendezvous)
{
	const uint32_t no = 0;

	if (pwrite(rendezvous->status_fd, &no, sizeof(no),
		   offsetof(struct ring_status, recording)) < 0)
		note("cannot tell the programs that the recording has ended: %m");
}

uint64_t rendezvous_lost(const struct rendezvous *rendezvous, int *reason)
{
	struct ring_status status;

	if (pread(rendezvous->status_fd, &status, sizeof(status), 0) != sizeof(status))
		return 0;
	*reason = status.lost_error;
	return status.lost;
}
