// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/procfs.h"
#include "record/signal_relay.h"

/* timeout(1) and systemd signal their child first, and the rest of the job a moment later. */
#define HOLD_NS (20 * NSEC_PER_MSEC)

/* A signal that reached the sentinel without markrec must not hide a later one for long. */
#define EXPIRY_NS NSEC_PER_SEC

static uint64_t signal_bit(int number)
{
	return UINT64_C(1) << (number - 1);
}

/* A fork of markrec would not do: pkill and pidof would find it, and a signal would be withheld. */
static pid_t spawn_cat(int input)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t all;
	pid_t pid;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO);
	if (posix_spawn(&pid, "/bin/cat", &files, &attributes, (char *[]){ "cat", NULL },
			(char *[]){ NULL }))
		pid = 0;
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return pid;
}

static void sentinel_start(struct signal_relay *relay)
{
	int ends[2];

	relay->sentinel = 0;
	if (pipe2(ends, O_CLOEXEC))
		return;

	relay->sentinel = spawn_cat(ends[0]);
	relay->sentinel_fd = ends[1];
	close(ends[0]);
	if (!relay->sentinel)
		close(ends[1]);
}

static void sentinel_end(const struct signal_relay *relay)
{
	if (!relay->sentinel)
		return;

	/* A subreaper's wait may have taken a sentinel that was killed, and freed its pid. */
	if (!waitpid(relay->sentinel, NULL, WNOHANG) && !kill(relay->sentinel, SIGKILL))
		waitpid(relay->sentinel, NULL, 0);
	close(relay->sentinel_fd);
}

void signal_relay_open(struct signal_relay *relay, pid_t program)
{
	*relay = (struct signal_relay){ .program = program, .due = clock_perf_now() + EXPIRY_NS };
	sentinel_start(relay);
}

void signal_relay_close(struct signal_relay *relay)
{
	sentinel_end(relay);
	*relay = (struct signal_relay){};
}

void signal_relay_hold(struct signal_relay *relay, int number)
{
	if (!relay->program)
		return;

	if (!relay->held)
		relay->due = clock_perf_now() + HOLD_NS;
	relay->held |= signal_bit(number);
}

/* Only a new sentinel has nothing pending. The two overlap, so that no signal falls between them. */
uint64_t signal_relay_collect(struct signal_relay *relay)
{
	const uint64_t relayed =
		signal_bit(SIGHUP) | signal_bit(SIGINT) | signal_bit(SIGQUIT) | signal_bit(SIGTERM);
	const struct signal_relay old = *relay;
	uint64_t pending;

	if (!old.sentinel || !(procfs_child_pending_signals(old.sentinel) & relayed))
		return 0;

	sentinel_start(relay);
	pending = procfs_child_pending_signals(old.sentinel);
	sentinel_end(&old);
	return pending;
}

void signal_relay_send(struct signal_relay *relay, uint64_t collected)
{
	if (relay->held && getpgid(relay->program) == getpgrp())
		relay->held &= ~collected;
	for (; relay->held; relay->held &= relay->held - 1)
		kill(relay->program, __builtin_ctzll(relay->held) + 1);
	relay->due = relay->program ? clock_perf_now() + EXPIRY_NS : 0;
}
