// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/procfs.h"
#include "record/shm/listener.h"
#include "record/shm/mapping.h"

/* Each connection holds a descriptor. The rest wait in the socket's queue. */
#define MAX_WAITING 256

/* A request holds a descriptor too, and markrec may have few. */
#define BATCH 4

/* Other users' connections must not crowd out the programs'. */
#define MAX_WAITING_STRANGERS 32

struct connection {
	int fd;
	uint64_t serial;
};

static int status_create(struct listener *listener, const struct arena_status *status)
{
	const int fd =
		runtime_dir_publish(&listener->dir, ARENA_STATUS_FILE, status, sizeof(*status));

	if (fd < 0)
		return fd;
	listener->status = mapping_open(fd, sizeof(*status));
	close(fd);
	if (!listener->status)
		return fail(-ENOMEM, "cannot map the status of the ring transport");
	mapping_start_pulse(listener->status, status->terms.pulse.serial);
	return 0;
}

int listener_open(struct listener *listener, const struct arena_terms *terms, uint32_t chunks)
{
	struct arena_status status = {
		.terms = *terms,
		.seccomp_filters =
			(uint32_t)MAX(procfs_status_number(getpid(), "Seccomp_filters", 0), 0),
	};
	struct ring_status old;
	struct stat st = {};

	stat("/proc/self/ns/pid", &st);
	status.pid_namespace = st.st_ino;
	memset(&old, 0, sizeof(old));
	old.magic = RING_MAGIC;
	old.version = ARENA_VERSION;
	old.recording = 1;
	old.clock = terms->clock;
	old.chunks = chunks;
	old.pid_namespace = st.st_ino;

	*listener = (struct listener){ .waiting = array_of(struct connection) };
	return runtime_dir_open(&listener->dir, "the ring transport", &old, sizeof(old)) ?:
		       status_create(listener, &status);
}

void listener_close(struct listener *listener)
{
	array_for_each(const struct connection, connection, listener->waiting)
		close(connection->fd);
	g_array_unref(listener->waiting);
	listener_stop(listener);
	if (listener->status)
		mapping_close(listener->status);
	runtime_dir_close(&listener->dir);
}

void listener_add_root(struct listener *listener, pid_t pid)
{
	struct arena_status *status = listener->status;
	const uint32_t count =
		status ? __atomic_load_n(&status->root_count, __ATOMIC_RELAXED) : ARENA_MAX_ROOTS;

	if (count >= ARENA_MAX_ROOTS)
		return;
	status->roots[count] = pid;
	__atomic_store_n(&status->root_count, count + 1, __ATOMIC_RELEASE);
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
	ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);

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
	if (!message.msg_controllen && message.msg_flags & MSG_CTRUNC)
		return -EMFILE;
	if (rights.head.cmsg_type != SCM_RIGHTS || rights.head.cmsg_len != CMSG_LEN(sizeof(int)))
		return size ? -EPROTO : 0;

	memcpy(&request->fd, CMSG_DATA(&rights.head), sizeof(request->fd));
	if (size == sizeof(request->hello) &&
	    (request->hello.version == RING_VERSION || request->hello.version == ARENA_VERSION))
		return 1;
	close(request->fd);
	return -EPROTO;
}

static void serve(struct listener *listener, struct connection connection, GArray *requests)
{
	struct ring_request request = { .serial = connection.serial };
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);
	const int status = request_receive(connection.fd, &request);

	getsockopt(connection.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	request.pid = peer.pid;
	request.is_own_user = peer.uid == geteuid();
	if (status == -EAGAIN &&
	    (request.is_own_user || listener->waiting->len < MAX_WAITING_STRANGERS)) {
		g_array_append_val(listener->waiting, connection);
		return;
	}
	request.fd = status < 0 ? status : request.fd;
	if (status && status != -EAGAIN)
		g_array_append_val(requests, request);
	close(connection.fd);
}

bool listener_collect(struct listener *listener, GArray *requests)
{
	g_autoptr(GArray) waited = listener->waiting;

	listener->waiting = array_of(struct connection);
	array_for_each(const struct connection, connection, waited)
		serve(listener, *connection, requests);

	for (unsigned int taken = requests->len;
	     taken < BATCH && listener->waiting->len < MAX_WAITING; taken++) {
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
	if (listener->status)
		mapping_stop_pulse(listener->status);
}
