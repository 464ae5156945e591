// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <event-parse.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "output/script/tracepoint.h"

#define UNDECODED "[cannot be decoded]"
#define MAX_TEXT (32 << 10)

/* After this much CPU time for one sample, the child is taken to be in an endless loop. */
#define TIMEOUT_SECONDS 2

struct request {
	const struct event *event; /* valid in the child too, which is a fork */
	uint8_t raw[UINT16_MAX];
};

struct tracepoint_printer {
	pid_t child; /* or 0 */
	int fd;
	GHashTable *broken; /* struct event */
	struct request request;
	char text[MAX_TEXT];
};

static bool format_load(struct tep_handle *tep, const struct event *event)
{
	g_autofree char *system = NULL;

	if (tep_find_event(tep, (int)event->attr.config))
		return true;

	/* This fails for a print format that it cannot parse, but the fields are still printed. */
	system = event_system(event);
	tep_parse_event(tep, event->format, strlen(event->format), system);
	return tep_find_event(tep, (int)event->attr.config);
}

static G_NORETURN void child_serve(struct request *request)
{
	const struct itimerval timeout = { .it_value.tv_sec = TIMEOUT_SECONDS };
	struct tep_handle *tep = tep_alloc();
	struct trace_seq text;
	ssize_t size;

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(tep, sizeof(long));
	tep_set_file_bigendian(tep, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(tep, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	trace_seq_init(&text);
	while ((size = recv(STDIN_FILENO, request, sizeof(*request), 0)) > 0) {
		struct tep_record record = {
			.data = request->raw,
			.size = (int)(size - (ssize_t)offsetof(struct request, raw)),
		};

		setitimer(ITIMER_PROF, &timeout, NULL);
		if (!format_load(tep, request->event) || !tep_find_event_by_record(tep, &record))
			break;
		trace_seq_reset(&text);
		tep_print_event(tep, &text, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&text);
		send(STDIN_FILENO, text.buffer, MIN(text.len + 1, MAX_TEXT), MSG_NOSIGNAL);
	}
	_exit(EXIT_SUCCESS);
}

static bool child_start(struct tracepoint_printer *printer)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;

	printer->child = fork();
	if (!printer->child) {
		/* Leave no core file, silence libtraceevent, and close the recorder's descriptors. */
		prctl(PR_SET_DUMPABLE, 0);
		dup2(ends[1], STDIN_FILENO);
		closefrom(STDIN_FILENO + 1);
		child_serve(&printer->request);
	}
	close(ends[1]);
	printer->fd = ends[0];
	if (printer->child < 0) {
		close(printer->fd);
		printer->child = 0;
	}
	return printer->child;
}

static void child_stop(struct tracepoint_printer *printer)
{
	if (!printer->child)
		return;

	close(printer->fd);
	TEMP_FAILURE_RETRY(waitpid(printer->child, NULL, 0));
	printer->child = 0;
}

struct tracepoint_printer *tracepoint_printer_new(void)
{
	struct tracepoint_printer *printer = g_new0(struct tracepoint_printer, 1);

	printer->broken = g_hash_table_new(NULL, NULL);
	return printer;
}

void tracepoint_printer_free(struct tracepoint_printer *printer)
{
	child_stop(printer);
	g_hash_table_unref(printer->broken);
	g_free(printer);
}

static bool child_request(struct tracepoint_printer *printer, const struct record *sample)
{
	ssize_t size;

	printer->request.event = sample->event;
	memcpy(printer->request.raw, sample->raw, sample->raw_size);
	if (send(printer->fd, &printer->request, offsetof(struct request, raw) + sample->raw_size,
		 MSG_NOSIGNAL) < 0)
		return false;

	size = TEMP_FAILURE_RETRY(recv(printer->fd, printer->text, sizeof(printer->text), 0));
	if (size > 0)
		printer->text[size - 1] = '\0';
	return size > 0;
}

const char *tracepoint_print(struct tracepoint_printer *printer, const struct record *sample)
{
	const struct event *event = sample->event;

	if (g_hash_table_contains(printer->broken, event))
		return UNDECODED;

	if (!printer->child && !child_start(printer))
		note("cannot decode %s: cannot start a process: %m", event->name);
	else if (!child_request(printer, sample))
		note("cannot decode %s: its format or its data is damaged", event->name);
	else
		return g_strchomp(printer->text);

	child_stop(printer);
	g_hash_table_add(printer->broken, (void *)event);
	return UNDECODED;
}
