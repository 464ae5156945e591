// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: watchdog SECONDS PROGRAM [ARGUMENT...]
 * Runs a test program, and gives each of its tests that long to print a TAP result. This is the
 * deadline of every wait in every test, whatever its language and whichever process waits. At the
 * deadline the watchdog lists the program's processes and exits with 124, as timeout(1) does.
 * However the program ends, all its descendants are killed, daemons included.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../require.h"

#define TIMED_OUT 124

static unsigned int seconds;

static void read_proc(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY);
	len = read(fd, text, size - 1);
	close(fd);
	for (ssize_t i = 0; i < len; i++)
		if (!text[i] || text[i] == '\n')
			text[i] = ' ';
	text[len > 0 ? len : 0] = '\0';
}

static pid_t parent_of(pid_t pid)
{
	const char *after_comm;
	char stat[256];

	read_proc(pid, "stat", stat, sizeof(stat));
	after_comm = strrchr(stat, ')');
	return after_comm ? atoi(after_comm + strlen(") S ")) : 0;
}

/* Scans all processes, since some kernels lack /proc/PID/task/TID/children. */
static void for_each_child(pid_t parent, void (*visit)(pid_t child))
{
	DIR *proc = opendir("/proc");

	REQUIRE(proc);
	for (const struct dirent *entry; (entry = readdir(proc));) {
		const pid_t pid = atoi(entry->d_name);

		if (pid && parent_of(pid) == parent)
			visit(pid);
	}
	closedir(proc);
}

static void describe_tree(pid_t pid)
{
	char command[200], wchan[64];

	read_proc(pid, "cmdline", command, sizeof(command));
	read_proc(pid, "wchan", wchan, sizeof(wchan));
	dprintf(STDOUT_FILENO, "# still running: %d [%s] %s\n", pid, wchan, command);
	for_each_child(pid, describe_tree);
}

static void kill_child(pid_t pid)
{
	kill(pid, SIGKILL);
}

/* Each round's orphans become our children. A task that is stuck in the kernel is left behind. */
static void kill_descendants(void)
{
	for (int round = 0; round < 500; round++) {
		pid_t reaped;

		do
			reaped = waitpid(-1, NULL, WNOHANG);
		while (reaped > 0);
		if (reaped < 0)
			return;
		for_each_child(getpid(), kill_child);
		usleep(10000);
	}
}

/* Restarts the deadline at the end of each line that is a TAP result. */
static void scan(char byte)
{
	static char start[8];
	static size_t len;

	if (byte != '\n') {
		if (len < sizeof(start) - 1)
			start[len++] = byte;
		return;
	}
	start[len] = '\0';
	len = 0;
	if (!strncmp(start, "ok ", 3) || !strcmp(start, "not ok "))
		alarm(seconds);
}

/* Returns false if there was nothing to read. */
static bool relay(int output)
{
	char bytes[4096];
	const ssize_t len = read(output, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < len; i++)
		scan(bytes[i]);
	return len > 0 && write(STDOUT_FILENO, bytes, len) == len;
}

static pid_t start(char **command, int output, const sigset_t *blocked)
{
	const pid_t pid = fork();

	REQUIRE(pid >= 0);
	if (pid)
		return pid;

	/* A shell's background jobs ignore these, and tests send them. */
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, blocked, NULL);
	REQUIRE(!setpgid(0, 0) && dup2(output, STDOUT_FILENO) > 0 &&
		dup2(output, STDERR_FILENO) > 0);
	execvp(command[0], command);
	perror(command[0]);
	_exit(127);
}

/* Returns the status to exit with, or -1 while the program runs. */
static int take_signal(int signals, pid_t program)
{
	struct signalfd_siginfo info;
	int status;

	REQUIRE(read(signals, &info, sizeof(info)) == sizeof(info));
	if (info.ssi_signo == SIGALRM) {
		dprintf(STDOUT_FILENO, "\n# no result for %u s\n", seconds);
		for_each_child(getpid(), describe_tree);
		return TIMED_OUT;
	}
	if (info.ssi_signo != SIGCHLD)
		return 128 + (int)info.ssi_signo;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		if (pid == program)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return -1;
}

static int supervise(pid_t program, int output, int signals)
{
	struct pollfd fds[] = { { output, POLLIN, 0 }, { signals, POLLIN, 0 } };
	int status = -1;

	alarm(seconds);
	while (status < 0) {
		REQUIRE(TEMP_FAILURE_RETRY(poll(fds, 2, -1)) > 0);
		if (fds[0].revents)
			relay(output);
		if (fds[1].revents)
			status = take_signal(signals, program);
	}
	kill_descendants();
	while (relay(output))
		continue;
	return status;
}

int main(int argc, char **argv)
{
	static const int handled[] = { SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGTERM };
	int output[2], signals;
	sigset_t set;

	REQUIRE(argc > 2);
	seconds = atoi(argv[1]);
	REQUIRE(seconds);

	sigemptyset(&set);
	for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
		sigaddset(&set, handled[i]);
	REQUIRE(!sigprocmask(SIG_BLOCK, &set, NULL));
	signals = signalfd(-1, &set, SFD_CLOEXEC);
	REQUIRE(signals >= 0 && !prctl(PR_SET_CHILD_SUBREAPER, 1));

	/* The writing end stays open here, so the pipe never hangs up. */
	REQUIRE(!pipe2(output, O_CLOEXEC) && !fcntl(output[0], F_SETFL, O_NONBLOCK));
	return supervise(start(argv + 2, output[1], &set), output[0], signals);
}
