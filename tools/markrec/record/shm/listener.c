// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "record/shm/listener.h"

/* Each holds a descriptor. The rest wait in the socket's queue. */
#define MAX_WAITING 256

struct connection {
	int fd;
	uint64_t serial;
};

int rendezvous_open(struct rendezvous *rendezvous, enum ring_clock clock, uint32_t chunks)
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

	*rendezvous = (struct rendezvous){ .waiting = array_of(struct connection) };
	return doorway_open(&rendezvous->doorway, "the ring transport", &status, sizeof(status));
}

void rendezvous_close(struct rendezvous *rendezvous)
{
	array_for_each(const struct connection, connection, rendezvous->waiting)
		close(connection->fd);
	g_array_unref(rendezvous->waiting);
	if (rendezvous->doorway.status_fd >= 0)
		rendezvous_stop(rendezvous);
	doorway_close(&rendezvous->doorway);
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

	offer->pid = doorway_trusted_peer(connection);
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
		const int fd = accept4(rendezvous->doorway.socket_fd, NULL, NULL,
				       SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return false;
		serve(rendezvous, (struct connection){ fd, ++rendezvous->accepted }, offers);
	}
	return rendezvous->waiting->len < MAX_WAITING;
}

void rendezvous_stop(const struct rendezvous *rendezvous)
{
	const uint32_t no = 0;

	if (pwrite(rendezvous->doorway.status_fd, &no, sizeof(no),
		   offsetof(struct ring_status, recording)) < 0)
		note("cannot tell the programs that the recording has ended: %m");
}

uint64_t rendezvous_lost(const struct rendezvous *rendezvous, int *reason)
{
	struct ring_status status;

	if (pread(rendezvous->doorway.status_fd, &status, sizeof(status), 0) != sizeof(status))
		return 0;
	*reason = status.lost_error;
	return status.lost;
}
