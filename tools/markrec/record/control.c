// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "record/control.h"

/* Sent with its NUL, as perf does. */
#define ACK "ack\n"

#define MAX_LINE 4096

/* perf takes a command without a newline too. Such text may also be half a command, so wait. */
#define PARTIAL_LINE_NS (50 * NSEC_PER_MSEC)

struct control {
	int fd;
	int ack_fd; /* or -1 */
	bool owns_fds;
	bool hung_up; /* so polling would return at once, though another writer may come */
	bool skips_line; /* the rest of a line that was too long */
	bool lost_ack;
	bool stopped;
	bool awaits_snapshot; /* its acknowledgement, and every later command, wait for the file */
	uint64_t received_at;
	GString *input;
};

/* Opens for reading and writing, so that markrec neither waits for the peer nor sees it leave. */
static int open_fifo(const char *path)
{
	struct stat st;
	const int missing = stat(path, &st) ? -errno : 0;
	int fd;

	if (missing || !S_ISFIFO(st.st_mode)) {
		note("cannot use --control with '%s': %s", path,
		     missing ? g_strerror(-missing) : "it is not a FIFO");
		suggest("making it with mkfifo");
		return -EINVAL;
	}
	fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? fail(-errno, "cannot use --control with '%s': %m", path) : fd;
}

/* Changes no flags, which the fd's opener shares. The command inherits the fd, as under perf. */
static int take_descriptor(const char *text, int mode)
{
	guint64 fd;
	int flags;

	if (!g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &fd, NULL))
		return fail(-EINVAL, "--control fd: needs a descriptor's number, not '%s'", text);

	flags = fcntl((int)fd, F_GETFL);
	if (flags >= 0 && ((flags & O_ACCMODE) == mode || (flags & O_ACCMODE) == O_RDWR))
		return (int)fd;

	note("cannot use --control: descriptor %s is not open for %s", text,
	     mode == O_RDONLY ? "reading" : "writing");
	suggest("exec %s<>FIFO first; sudo closes descriptors, so there use fifo:", text);
	return -EBADF;
}

static int open_end(const struct control *control, char *text, int mode)
{
	return control->owns_fds ? open_fifo(text) : take_descriptor(g_strstrip(text), mode);
}

static bool is_one_fifo(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && S_ISFIFO(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int control_open(struct control **result, const char *spec)
{
	struct control *control = g_new0(struct control, 1);
	const char *colon = strchr(spec, ':');
	g_auto(GStrv) ends = g_strsplit(colon ? colon + 1 : "", ",", 2);

	*result = control;
	control->fd = -1;
	control->ack_fd = -1;
	control->input = g_string_new(NULL);
	control->owns_fds = g_str_has_prefix(spec, "fifo:");
	if (!ends[0] || (!control->owns_fds && !g_str_has_prefix(spec, "fd:")))
		return fail(-EINVAL, "--control is fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'", spec);

	control->fd = open_end(control, ends[0], O_RDONLY);
	if (control->fd < 0 || !ends[1] || !*ends[1])
		return MIN(control->fd, 0);

	control->ack_fd = open_end(control, ends[1], O_WRONLY);
	if (is_one_fifo(control->fd, control->ack_fd))
		return fail(-EINVAL,
			    "--control needs two FIFOs, or markrec would read its own answers");
	return MIN(control->ack_fd, 0);
}

void control_free(struct control *control)
{
	if (!control)
		return;

	if (control->owns_fds && control->fd >= 0)
		close(control->fd);
	if (control->owns_fds && control->ack_fd >= 0)
		close(control->ack_fd);
	g_string_free(control->input, TRUE);
	g_free(control);
}

void control_add_fds(const struct control *control, struct poll_set *polls)
{
	if (!control->hung_up)
		poll_set_add(polls, control->fd);
	if (control->input->len)
		poll_set_until(polls, control->received_at + PARTIAL_LINE_NS);
}

static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){ .fd = fd, .events = event }, 1, 0) > 0;
}

/* Reads what has come, without waiting. */
static void receive(struct control *control)
{
	const bool ready = is_ready(control->fd, POLLIN);
	char bytes[MAX_LINE];
	const ssize_t count = ready ? read(control->fd, bytes, sizeof(bytes)) : 0;

	control->hung_up = ready && count <= 0;
	if (count > 0) {
		control->received_at = clock_perf_now();
		for (ssize_t i = 0; i < count; i++)
			g_string_append_c(control->input, bytes[i] ? bytes[i] : '\n');
	} else if (clock_perf_now() >= control->received_at + PARTIAL_LINE_NS &&
		   (control->input->len || control->skips_line)) {
		g_string_append_c(control->input, '\n');
	}
}

/* Returns the next command for g_free(), or NULL. */
static char *next_line(struct control *control)
{
	GString *input = control->input;

	for (;;) {
		const size_t len = strcspn(input->str, "\n");
		const bool ended = input->str[len], skipped = control->skips_line || len > MAX_LINE;
		g_autofree char *line = NULL;

		if (!ended && len <= MAX_LINE)
			return NULL;
		if (skipped && !control->skips_line)
			note("--control: ignored a line longer than the limit of %d bytes",
			     MAX_LINE);

		line = g_strstrip(g_strndup(input->str, len));
		g_string_erase(input, 0, (gssize)(len + ended));
		control->skips_line = !ended;
		if (*line && !skipped)
			return g_steal_pointer(&line);
	}
}

/* A script that never reads the acknowledgements must not stop the recording. */
static void acknowledge(struct control *control)
{
	if (control->ack_fd < 0 || (is_ready(control->ack_fd, POLLOUT) &&
				    write(control->ack_fd, ACK, sizeof(ACK)) == sizeof(ACK)))
		return;

	if (!control->lost_ack)
		note("--control: nobody reads the acknowledgements, so some are dropped");
	control->lost_ack = true;
}

/* The messages are in perf's words, which scripts wait for. */
static void switch_events(struct session *session, const char *name, bool on)
{
	const char *state = on ? "enabled" : "disabled";

	if (!session_switch(session, *name ? name : NULL, on))
		note("--control: there is no event '%s' to switch; evlist names them", name);
	else if (*name)
		note("Event %s %s", name, state);
	else
		note("Events %s", state);
}

static void list_events(const struct session *session, const char *option)
{
	if (!g_strv_contains((const char *[]){ "", "-v", "-g", "-F", NULL }, option)) {
		note("--control: evlist takes -v, -g or -F, not '%s'", option);
		return;
	}
	pointers_for_each(const struct event, event, session->header->events)
		if (!event_is_counter(event))
			session->hooks->print_event(event, option);
}

/* Returns false if there is no such command. */
static bool run_command(struct control *control, struct session *session, struct keep *keep,
			const char *name, const char *argument)
{
	if (!g_ascii_strcasecmp(name, "enable")) {
		switch_events(session, argument, true);
	} else if (!g_ascii_strcasecmp(name, "disable")) {
		switch_events(session, argument, false);
	} else if (!g_ascii_strcasecmp(name, "evlist")) {
		list_events(session, argument);
	} else if (!g_ascii_strcasecmp(name, "mark")) {
		session_mark(session, argument);
	} else if (!g_ascii_strcasecmp(name, "snapshot")) {
		/* Without --flight or --switch-output there is nothing to write, as in perf without --snapshot. */
		if (keep) {
			session_drain(session);
			keep_trigger(keep, TRIGGER_REQUEST);
			control->awaits_snapshot = true;
		}
	} else if (g_ascii_strcasecmp(name, "ping") != 0) {
		note("--control: '%s' is not a command", name);
		suggest("enable, disable, evlist, mark, ping, snapshot or stop");
		return false;
	}
	return true;
}

static bool is_waiting(struct control *control, const struct keep *keep)
{
	if (control->awaits_snapshot && !keep_is_busy(keep)) {
		control->awaits_snapshot = false;
		acknowledge(control);
	}
	return control->awaits_snapshot;
}

bool control_serve(struct control *control, struct session *session, struct keep *keep)
{
	if (!is_waiting(control, keep))
		receive(control);
	while (!is_waiting(control, keep)) {
		g_autofree char *line = next_line(control);
		g_auto(GStrv) words = line ? g_strsplit_set(line, " \t", 2) : NULL;
		bool is_command;

		control->stopped = words && !g_ascii_strcasecmp(words[0], "stop");
		if (!words || control->stopped)
			break;
		is_command = run_command(control, session, keep, words[0],
					 words[1] ? g_strchug(words[1]) : "");
		session->hooks->print_messages();
		/* As in perf, an unknown command gets no acknowledgement. */
		if (is_command && !control->awaits_snapshot)
			acknowledge(control);
	}
	return control->stopped;
}

void control_finish(struct control *control)
{
	if (control->stopped || control->awaits_snapshot)
		acknowledge(control);
}
