// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "record/gates/server.h"

/* Each connection holds a descriptor. The rest wait in the socket's queue. */
#define MAX_CONNECTIONS 64
#define FULL_RETRY_MS 5

#define RESERVED_DESCRIPTORS 4096

int gate_server_open(struct gate_server **result, const struct gate_rules *rules)
{
	struct gate_server *server = g_new0(struct gate_server, 1);
	struct gate_status status;

	*result = server;
	server->connections = array_of(int);
	server->stop_fd = -1;
	memset(&status, 0, sizeof(status));
	status.magic = GATE_MAGIC;
	status.version = GATE_VERSION;
	status.recording = 1;
	status.rules = *rules;
	return runtime_dir_open(&server->dir, "the gates", &status, sizeof(status));
}

static void stop(struct gate_server *server)
{
	if (server->stop_fd < 0)
		return;

	eventfd_write(server->stop_fd, 1);
	pthread_join(server->thread, NULL);
	close(server->stop_fd);
	server->stop_fd = -1;
}

void gate_server_finish(struct gate_server *server, struct gate_status *status)
{
	stop(server);
	runtime_dir_read(&server->dir, status, sizeof(*status));
	server->stalls += status->stalled != 0;
}

void gate_server_free(struct gate_server *server)
{
	if (!server)
		return;

	stop(server);
	runtime_dir_write(&server->dir, offsetof(struct gate_status, recording), 0);
	array_for_each(const int, connection, server->connections)
		close(*connection);
	g_array_unref(server->connections);
	runtime_dir_close(&server->dir);
	g_free(server);
}

static void end_stall(struct gate_server *server)
{
	struct gate_status status;

	runtime_dir_read(&server->dir, &status, offsetof(struct gate_status, rules));
	if (status.stalled) {
		server->stalls++;
		server->is_behind = true;
		runtime_dir_write(&server->dir, offsetof(struct gate_status, in_effect), 0);
		runtime_dir_write(&server->dir, offsetof(struct gate_status, stalled), 0);
	}
}

static void receive(struct gate_server *server, int connection)
{
	struct gate_call call = { .pid = runtime_dir_trusted_peer(connection),
				  .connection = connection };
	const ssize_t size =
		call.pid ? recv(connection, &call.request, sizeof(call.request), 0) : 0;

	if (size < 0 && errno == EAGAIN) {
		g_array_append_val(server->connections, connection);
		return;
	}
	if (size == sizeof(call.request) && call.request.version == GATE_VERSION) {
		server->serve(server->context, &call);
		end_stall(server);
	}
	close(connection);
}

static void receive_all(struct gate_server *server)
{
	g_autoptr(GArray) waited = server->connections;
	int connection = 0;

	server->connections = array_of(int);
	array_for_each(const int, earlier, waited)
		receive(server, *earlier);

	for (unsigned int held = server->connections->len; held < MAX_CONNECTIONS; held++) {
		connection =
			accept4(server->dir.socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (connection < 0)
			break;
		receive(server, connection);
	}
	if (connection < 0 && errno == EAGAIN)
		server->is_behind = false;
	server->is_full =
		server->connections->len == MAX_CONNECTIONS || (connection < 0 && errno != EAGAIN);
}

/* Returns false when the thread is to end. */
static bool await_calls(const struct gate_server *server, struct poll_set *polls)
{
	poll_set_reset(polls);
	poll_set_add(polls, server->stop_fd);
	if (server->is_full)
		poll_set_limit(polls, FULL_RETRY_MS);
	else
		poll_set_add(polls, server->dir.socket_fd);
	array_for_each(const int, connection, server->connections)
		poll_set_add(polls, *connection);
	poll_set_sleep(polls);
	return !array_at(struct pollfd, polls->fds, 0)->revents;
}

/* The last round takes the requests of a program that did not wait, and has exited. */
static void *run(void *server)
{
	g_autoptr(GArray) fds = array_of(struct pollfd);
	struct poll_set polls = { .fds = fds };

	pthread_setname_np(pthread_self(), "markrec-gates");
	for (bool goes_on = true; goes_on;) {
		goes_on = await_calls(server, &polls);
		receive_all(server);
	}
	return NULL;
}

/* With two threads, each growth of the table of descriptors waits for an RCU grace period. */
static void reserve_descriptors(int fd)
{
	struct rlimit limit = {};
	int highest;

	getrlimit(RLIMIT_NOFILE, &limit);
	highest = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(limit.rlim_cur, RESERVED_DESCRIPTORS) - 1);
	if (highest >= 0)
		close(highest);
}

int gate_server_start(struct gate_server *server, gate_call_fn serve, void *context)
{
	sigset_t all, before;
	int err;

	server->serve = serve;
	server->context = context;
	server->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (server->stop_fd < 0)
		return fail(-errno, "cannot start the gates' thread: %m");
	reserve_descriptors(server->stop_fd);

	/* Signals are for the recording loop. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&server->thread, NULL, run, server);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		return 0;

	close(server->stop_fd);
	server->stop_fd = -1;
	return fail(-err, "cannot start the gates' thread: %s", g_strerror(err));
}

bool gate_server_answer(const struct gate_call *call, struct gate_reply reply, int fd)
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

	rights.head.cmsg_len = CMSG_LEN(sizeof(int));
	rights.head.cmsg_level = SOL_SOCKET;
	rights.head.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.head), &fd, sizeof(fd));

	return sendmsg(call->connection, &message, MSG_NOSIGNAL) == sizeof(reply);
}
