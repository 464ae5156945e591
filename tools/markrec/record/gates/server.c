// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/gates/server.h"

/* Each connection holds a descriptor. The rest wait in the socket's queue. */
#define MAX_CONNECTIONS 64

int gate_server_open(struct gate_server **result, const struct gate_rules *rules)
{
	struct gate_server *server = g_new0(struct gate_server, 1);
	struct gate_status status;

	*result = server;
	server->connections = array_of(int);
	memset(&status, 0, sizeof(status));
	status.magic = GATE_MAGIC;
	status.version = GATE_VERSION;
	status.recording = 1;
	status.rules = *rules;
	return runtime_dir_open(&server->dir, "the gates", &status, sizeof(status));
}

void gate_server_free(struct gate_server *server)
{
	if (!server)
		return;

	runtime_dir_write(&server->dir, offsetof(struct gate_status, recording), 0);
	array_for_each(const int, connection, server->connections)
		close(*connection);
	g_array_unref(server->connections);
	runtime_dir_close(&server->dir);
	g_free(server);
}

void gate_server_add_fds(const struct gate_server *server, struct poll_set *polls)
{
	if (!server->is_full)
		poll_set_add(polls, server->dir.socket_fd);
	array_for_each(const int, connection, server->connections)
		poll_set_add(polls, *connection);
}

static void receive(struct gate_server *server, int connection, GArray *calls)
{
	struct gate_call call = { .pid = runtime_dir_trusted_peer(connection),
				  .connection = connection };
	const ssize_t size =
		call.pid ? recv(connection, &call.request, sizeof(call.request), 0) : 0;

	if (size < 0 && errno == EAGAIN)
		g_array_append_val(server->connections, connection);
	else if (size == sizeof(call.request) && call.request.version == GATE_VERSION)
		g_array_append_val(calls, call);
	else
		close(connection);
}

void gate_server_collect(struct gate_server *server, GArray *calls)
{
	g_autoptr(GArray) waited = server->connections;
	int connection = 0;

	server->connections = array_of(int);
	array_for_each(const int, earlier, waited)
		receive(server, *earlier, calls);

	for (unsigned int held = server->connections->len; held < MAX_CONNECTIONS; held++) {
		connection =
			accept4(server->dir.socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (connection < 0)
			break;
		receive(server, connection, calls);
	}
	server->is_full =
		server->connections->len == MAX_CONNECTIONS || (connection < 0 && errno != EAGAIN);
}

bool gate_server_answer(const struct gate_server *server, const struct gate_call *call,
			struct gate_reply reply, int fd)
{
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = {} };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ &reply, sizeof(reply) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = fd < 0 ? 0 : sizeof(rights),
	};
	bool sent;

	rights.head.cmsg_len = CMSG_LEN(sizeof(int));
	rights.head.cmsg_level = SOL_SOCKET;
	rights.head.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.head), &fd, sizeof(fd));

	runtime_dir_write(&server->dir, offsetof(struct gate_status, stalled), 0);
	sent = sendmsg(call->connection, &message, MSG_NOSIGNAL) == sizeof(reply);
	close(call->connection);
	return sent;
}
