// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "record/poll_set.h"
#include "record/workload.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128

/* How long a program that was asked to stop is still recorded. */
#define STOP_GRACE_NS (2 * NSEC_PER_SEC)

static G_NORETURN void child_run(int launch_fd, char *const *command)
{
	int err;
	char go;

	if (TEMP_FAILURE_RETRY(read(launch_fd, &go, sizeof(go))) == sizeof(go)) {
		execvp(command[0], command);
		err = errno;
		send(launch_fd, &err, sizeof(err), MSG_NOSIGNAL);
	}
	_exit(STATUS_CANNOT_RUN);
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static int take_over_signals(struct workload *workload)
{
	sigemptyset(&workload->handled);
	sigaddset(&workload->handled, SIGCHLD);
	sigaddset(&workload->handled, SIGINT);
	sigaddset(&workload->handled, SIGTERM);
	/* nohup and a shell's & ignore these to keep a job alive. */
	if (!is_ignored(SIGHUP))
		sigaddset(&workload->handled, SIGHUP);
	if (!is_ignored(SIGQUIT))
		sigaddset(&workload->handled, SIGQUIT);
	sigprocmask(SIG_BLOCK, &workload->handled, NULL);

	/* If SIGCHLD were ignored, the exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	/* A failed write must leave markrec alive, to finish the file. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* So must a signal that is sent to the whole job for the program, as in log rotation. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);

	workload->signal_fd = signalfd(-1, &workload->handled, SFD_NONBLOCK | SFD_CLOEXEC);
	return workload->signal_fd < 0 ? fail(-errno, "cannot watch for signals: %m") : 0;
}

int workload_prepare(struct workload *workload, char *const *command, char **variables,
		     bool redirects_stdout)
{
	int ends[2], err;

	*workload = (struct workload){ .name = command[0], .launch_fd = -1, .signal_fd = -1 };
	if (!workload->name)
		return take_over_signals(workload);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(-errno, "cannot start %s: %m", workload->name);

	workload->launch_fd = ends[0];
	workload->pid = fork();
	if (!workload->pid) {
		close(ends[0]);
		if (redirects_stdout)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		while (*variables)
			putenv(*variables++);
		child_run(ends[1], command);
	}
	close(ends[1]);
	if (workload->pid < 0)
		return fail(-errno, "cannot start %s: %m", workload->name);
	err = take_over_signals(workload);
	signal_relay_open(&workload->relay, workload->pid);
	return err;
}

static void reap(struct workload *workload, pid_t which, int options)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(which, &status, options)) > 0) {
		if (pid != workload->pid)
			continue;
		workload->exited = true;
		signal_relay_close(&workload->relay);
		workload->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) :
							 WEXITSTATUS(status);
		if (workload->terminated && workload->status == STATUS_SIGNAL_BASE + SIGTERM)
			workload->status = 0;
	}
	workload->has_children = !pid;
}

void workload_adopt_orphans(struct workload *workload)
{
	workload->adopts = !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* A signal that is blocked is queued, even if its action is to ignore it. */
void workload_take_snapshot_signal(struct workload *workload)
{
	sigaddset(&workload->handled, SIGUSR2);
	sigprocmask(SIG_BLOCK, &workload->handled, NULL);
	signalfd(workload->signal_fd, &workload->handled, 0);
}

bool workload_has_crashed(const struct workload *workload)
{
	static const int fatal[] = { SIGSEGV, SIGBUS,  SIGILL, SIGFPE,
				     SIGABRT, SIGTRAP, SIGSYS, SIGKILL };

	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		if (workload->exited && workload->status == STATUS_SIGNAL_BASE + fatal[i])
			return true;
	return false;
}

static int explain_exec(struct workload *workload, int err)
{
	reap(workload, workload->pid, 0);
	workload->status = err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	if (err == ENOENT && !strchr(workload->name, '/')) {
		note("cannot run %s: command not found", workload->name);
		if (!access(workload->name, X_OK))
			suggest("./%s", workload->name);
		return -err;
	}
	return fail(-err, "cannot run %s: %s", workload->name, g_strerror(err));
}

int workload_start(struct workload *workload)
{
	int err = 0;

	if (!workload->pid)
		return 0;

	/* A successful exec closes the other end. */
	if (send(workload->launch_fd, "", 1, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(read(workload->launch_fd, &err, sizeof(err))) < 0)
		err = errno;

	close(workload->launch_fd);
	workload->launch_fd = -1;
	return err ? explain_exec(workload, err) : 0;
}

static void request_stop(struct workload *workload, const struct signalfd_siginfo *info)
{
	/* The terminal sends its keys' signals to the whole foreground group. */
	const bool was_signalled = info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP &&
				   getpgid(workload->pid) == getpgrp();

	if (!was_signalled)
		signal_relay_hold(&workload->relay, (int)info->ssi_signo);
	if (!workload->stop_signal)
		workload->stop_deadline =
			clock_read(CLOCK_MONOTONIC) + (workload->pid ? STOP_GRACE_NS : 0);
	workload->stop_signal = (int)info->ssi_signo;
}

static void take_signals(struct workload *workload)
{
	struct signalfd_siginfo info;

	while (read(workload->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			reap(workload, workload->adopts ? -1 : workload->pid, WNOHANG);
		else if (info.ssi_signo == SIGUSR2)
			workload->wants_snapshot = true;
		else
			request_stop(workload, &info);
	}
}

void workload_update(struct workload *workload)
{
	uint64_t collected;

	take_signals(workload);
	if (!workload->relay.due || clock_perf_now() < workload->relay.due)
		return;

	/* A signal that has only just reached the sentinel is decided now, with the others. */
	collected = signal_relay_collect(&workload->relay);
	take_signals(workload);
	signal_relay_send(&workload->relay, collected);
}

bool workload_overdue(const struct workload *workload)
{
	return workload->stop_signal && clock_read(CLOCK_MONOTONIC) >= workload->stop_deadline;
}

void workload_terminate(struct workload *workload)
{
	workload->terminated = workload->pid && !workload->exited && !workload->stop_signal;
	if (workload->terminated)
		kill(workload->pid, SIGTERM);
}

static void await_signal(struct workload *workload)
{
	g_autoptr(GArray) fds = array_of(struct pollfd);
	struct poll_set polls = { fds, INT_MAX };

	poll_set_add(&polls, workload->signal_fd);
	poll_set_until(&polls, workload->relay.due);
	poll_set_sleep(&polls);
	workload_update(workload);
}

/* One more request to stop ends the wait, and leaves the program running. */
static void await_exit(struct workload *workload)
{
	const bool was_asked = workload->stop_signal || workload->terminated;

	/* As perf does. A job that a script put in the background ignores SIGINT. */
	if (workload->stop_signal && workload->stop_signal != SIGTERM)
		kill(workload->pid, SIGTERM);

	workload->stop_signal = 0;
	while (!workload->exited && (workload->relay.held || !(was_asked && workload->stop_signal)))
		await_signal(workload);
	if (!workload->exited)
		workload->status = STATUS_SIGNAL_BASE + workload->stop_signal;
}

int workload_finish(struct workload *workload)
{
	if (workload->launch_fd >= 0) {
		close(workload->launch_fd);
		if (workload->pid > 0)
			reap(workload, workload->pid, 0);
	} else if (workload->pid > 0 && !workload->exited) {
		await_exit(workload);
	}

	if (workload->signal_fd >= 0) {
		workload_update(workload);
		close(workload->signal_fd);
	}
	signal_relay_close(&workload->relay);
	return workload->status;
}
