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

#include "gate_client.h"
#include "runtime_dir.h"

#define TIMEOUT_ENVIRONMENT "PERFMARK_GATE_TIMEOUT_MS"
#define DEFAULT_TIMEOUT_MS 50
#define MAX_TIMEOUT_MS 60000

/* The sentinel for a lookup that found no gates. */
static const char none;
static const void *_Atomic found;

static void gate_client_free(struct gate_client *client)
{
	if (client->status)
		munmap(client->status, sizeof(*client->status));
	munmap(client, sizeof(*client));
}

/* strtol() is not async-signal-safe. */
static long timeout_from_environment(void)
{
	const char *text = secure_getenv(TIMEOUT_ENVIRONMENT);
	long ms = 0;

	if (!text || !*text)
		return DEFAULT_TIMEOUT_MS;
	for (; *text >= '0' && *text <= '9' && ms <= MAX_TIMEOUT_MS; text++)
		ms = ms * 10 + *text - '0';
	return *text || ms > MAX_TIMEOUT_MS ? DEFAULT_TIMEOUT_MS : ms;
}

static struct gate_client *gate_client_new(void)
{
	const char *runtime_dir = secure_getenv(GATE_ENVIRONMENT);
	struct gate_client *client = runtime_dir ?
					     mmap(NULL, sizeof(*client), PROT_READ | PROT_WRITE,
						  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) :
					     MAP_FAILED;

	if (client == MAP_FAILED)
		return NULL;

	client->status = perfmark_runtime_dir_map(runtime_dir, sizeof(*client->status));
	if (client->status && client->status->magic == GATE_MAGIC &&
	    perfmark_runtime_dir_address(runtime_dir, &client->address)) {
		client->rules = client->status->rules;
		client->timeout_ms = timeout_from_environment();
		return client;
	}
	gate_client_free(client);
	return NULL;
}

const struct gate_client *perfmark_gate_client_find(void)
{
	const void *winner = found;

	if (!winner) {
		const int saved_errno = errno;
		struct gate_client *mine = gate_client_new();

		if (atomic_compare_exchange_strong(&found, &winner, mine ? (void *)mine : &none))
			winner = found;
		else if (mine)
			gate_client_free(mine);
		errno = saved_errno;
	}
	return winner == &none ? NULL : winner;
}

/* The kernel counts the timeout down. */
static int reply_await(const struct gate_client *client, int connection, struct gate_timeout *left)
{
	struct pollfd polled = { .fd = connection, .events = POLLIN };
	const long ready = TEMP_FAILURE_RETRY(syscall(SYS_ppoll, &polled, 1, left, NULL, 0));

	if (ready)
		return ready < 0 ? -errno : 0;
	__atomic_store_n(&client->status->stalled, 1, __ATOMIC_RELAXED);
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

int perfmark_gate_client_ask(const struct gate_client *client, struct gate_request request,
			     struct gate_timeout *left, struct gate_reply *reply, int *fd)
{
	const bool stalled = __atomic_load_n(&client->status->stalled, __ATOMIC_RELAXED);
	const int connection = perfmark_runtime_dir_connect(&client->address);
	int err;

	*fd = -1;
	/* The socket has outlived a recorder that was killed: tell all its programs to stop. */
	if (connection == -ECONNREFUSED)
		__atomic_store_n(&client->status->recording, 0, __ATOMIC_RELAXED);
	if (connection < 0)
		return connection;

	/* In a stall no reply is awaited, so ask for nothing. Any request ends the stall once read. */
	if (stalled && request.action == GATE_SPAN)
		request.action = 0;
	request.version = GATE_VERSION;
	if (syscall(SYS_sendto, connection, &request, sizeof(request), MSG_NOSIGNAL, NULL, 0) < 0)
		err = -errno;
	else
		err = stalled ? -ETIMEDOUT : reply_await(client, connection, left);
	if (!err)
		err = reply_receive(connection, reply, fd);
	syscall(SYS_close, connection);
	return err;
}
