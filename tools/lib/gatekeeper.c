// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. */
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "folder.h"
#include "gatekeeper.h"

/* Stands for a search that found nothing. */
static const char none;
static const void *_Atomic found;

static void gatekeeper_free(struct gatekeeper *keeper)
{
	if (keeper->status)
		munmap(keeper->status, sizeof(*keeper->status));
	munmap(keeper, sizeof(*keeper));
}

static struct gatekeeper *gatekeeper_new(void)
{
	const char *folder = secure_getenv(GATE_ENVIRONMENT);
	struct gatekeeper *keeper = folder ? mmap(NULL, sizeof(*keeper), PROT_READ | PROT_WRITE,
						  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) :
					     MAP_FAILED;

	if (keeper == MAP_FAILED)
		return NULL;

	keeper->status = perfmark_folder_map(folder, sizeof(*keeper->status));
	if (keeper->status && keeper->status->magic == GATE_MAGIC &&
	    perfmark_folder_address(folder, &keeper->address)) {
		keeper->rules = keeper->status->rules;
		return keeper;
	}
	gatekeeper_free(keeper);
	return NULL;
}

const struct gatekeeper *perfmark_gatekeeper_find(void)
{
	const void *winner = found;

	if (!winner) {
		const int saved_errno = errno;
		struct gatekeeper *mine = gatekeeper_new();

		if (atomic_compare_exchange_strong(&found, &winner, mine ? (void *)mine : &none))
			winner = found;
		else if (mine)
			gatekeeper_free(mine);
		errno = saved_errno;
	}
	return winner == &none ? NULL : winner;
}

static int reply_await(const struct gatekeeper *keeper, int connection)
{
	/* As the kernel's oldest call has it. The kernel counts it down. */
	long left[2] = { GATE_PATIENCE_SECONDS, 0 };
	struct pollfd polled = { .fd = connection, .events = POLLIN };
	const long ready = TEMP_FAILURE_RETRY(syscall(SYS_ppoll, &polled, 1, left, NULL, 0));

	if (ready)
		return ready < 0 ? -errno : 0;
	__atomic_store_n(&keeper->status->stalled, 1, __ATOMIC_RELAXED);
	return -ETIMEDOUT;
}

static int reply_receive(int connection, struct gate_reply *reply, int *fd)
{
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = {} };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ reply, sizeof(*reply) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	const long size = syscall(SYS_recvmsg, connection, &message, MSG_CMSG_CLOEXEC);

	if (size != sizeof(*reply))
		return size < 0 ? -errno : -ECONNRESET;
	if (rights.head.cmsg_type == SCM_RIGHTS && rights.head.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(fd, CMSG_DATA(&rights.head), sizeof(*fd));
	return 0;
}

int perfmark_gatekeeper_ask(const struct gatekeeper *keeper, struct gate_request request,
			    struct gate_reply *reply, int *fd)
{
	const bool stalled = __atomic_load_n(&keeper->status->stalled, __ATOMIC_RELAXED);
	const int connection = perfmark_folder_connect(&keeper->address);
	int err;

	*fd = -1;
	/* The socket has outlived a recorder that was killed: tell all its programs to stop. */
	if (connection == -ECONNREFUSED)
		__atomic_store_n(&keeper->status->recording, 0, __ATOMIC_RELAXED);
	if (connection < 0)
		return connection;

	/* A sampler is no use to one who will not wait, but any request ends the stall once it is read. */
	if (stalled && request.action == GATE_SPAN)
		request.action = 0;
	request.version = GATE_VERSION;
	if (syscall(SYS_sendto, connection, &request, sizeof(request), MSG_NOSIGNAL, NULL, 0) < 0)
		err = -errno;
	else
		err = stalled ? -ETIMEDOUT : reply_await(keeper, connection);
	if (!err)
		err = reply_receive(connection, reply, fd);
	syscall(SYS_close, connection);
	return err;
}
