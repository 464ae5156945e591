// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "record/shm/listener.h"

/* Each connection holds a descriptor. The rest wait in the socket's queue. */
#define MAX_WAITING 256

struct connection {
	int fd;
	uint64_t serial;
};

int listener_open(struct listener *listener, enum ring_clock clock, uint32_t chunks)
{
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

	*listener = (struct listener){ .waiting = array_of(struct connection) };
	return runtime_dir_open(&listener->dir, "the ring transport", &status, sizeof(status));
}

void listener_close(struct listener *listener)
{
	array_for_each(const struct connection, connection, listener->waiting)
		close(connection->fd);
	g_array_unref(listener->waiting);
	listener_stop(listener);
	runtime_dir_close(&listener->dir);
}

/* Returns 1 with a request, 0 if the peer left without one, or an error. */
static int request_receive(int connection, struct ring_request *request)
{
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = {} };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &request->hello, sizeof(request->hello) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		/* Without the padding, into which the kernel would fit a second descriptor. */
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t size;

	request->pid = runtime_dir_trusted_peer(connection);
	if (!request->pid)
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

	memcpy(&request->fd, CMSG_DATA(&rights.head), sizeof(request->fd));
	if (size == sizeof(request->hello) && request->hello.version == RING_VERSION)
		return 1;
	close(request->fd);
	return -EPROTO;
}

static void serve(struct listener *listener, struct connection connection, GArray *requests)
{
	struct ring_request request = { .serial = connection.serial };
	const int status = request_receive(connection.fd, &request);

	if (status == -EAGAIN) {
		g_array_append_val(listener->waiting, connection);
		return;
	}
	if (status > 0)
		g_array_append_val(requests, request);
	listener->refused += status < 0;
	close(connection.fd);
}

bool listener_collect(struct listener *listener, GArray *requests)
{
	g_autoptr(GArray) waited = listener->waiting;

	listener->waiting = array_of(struct connection);
	array_for_each(const struct connection, connection, waited)
		serve(listener, *connection, requests);

	for (unsigned int held = listener->waiting->len + requests->len; held < MAX_WAITING;
	     held++) {
		const int fd =
			accept4(listener->dir.socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return false;
		serve(listener, (struct connection){ fd, ++listener->accepted }, requests);
	}
	return listener->waiting->len < MAX_WAITING;
}

void listener_stop(const struct listener *listener)
{
	runtime_dir_write(&listener->dir, offsetof(struct ring_status, recording), 0);
}
