// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a byte that sets the size of each write, and then what is written to --control. The
 * acknowledgements must be those that a plain model expects, however the lines are split.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "events/parse.h"
#include "base/clock.h"
#include "record/control.h"
#include "deep/fuzz/fuzzer.h"

#define MAX_LINE 4096
#define MAX_WRITES 32
#define ACK_SIZE sizeof("ack\n")

static struct session session;
static struct writer *writer;
static int commands[2], acks[2];

/* Time stands still, so half a line is never taken for a whole one. */
uint64_t __wrap_clock_perf_now(void)
{
	return NSEC_PER_SEC;
}

static int check_records(void *context G_GNUC_UNUSED, const void *records, size_t size)
{
	for (const char *at = records; size;) {
		const uint16_t length = ((const struct perf_event_header *)at)->size;

		REQUIRE(length && length <= size && length % sizeof(uint64_t) == 0);
		at += length;
		size -= length;
	}
	return 0;
}

static const struct writer_ops memory_ops = { .write = check_records };

static void ignore_messages(void)
{
}

static void ignore_event(const struct event *event G_GNUC_UNUSED, const char *option G_GNUC_UNUSED)
{
}

static void session_end(void)
{
	session_release(&session);
	writer_free(writer);
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	static char *no_command[1];
	static struct record_options options = { .command = no_command,
						 .transport = TRANSPORT_RING };
	static const struct session_hooks hooks = { .print_messages = ignore_messages,
						    .print_event = ignore_event };

	options.sampling.events = event_specs_new();
	REQUIRE(!event_specs_parse(options.sampling.events, "cpu-clock:u"));
	session_init(&session, &options, &hooks, (char *[]){ "markrec", NULL });
	REQUIRE(!session_open(&session) && !atexit(session_end));
	REQUIRE(!session_prepare(&session));
	writer = writer_new(&memory_ops, NULL, 0);
	REQUIRE(!session_begin(&session, writer, getpid()));
	REQUIRE(!pipe2(commands, O_NONBLOCK) && !pipe2(acks, O_NONBLOCK));
	return 0;
}

/* Returns how many commands come before any "stop". */
static size_t model(const char *text, size_t size, bool *stops)
{
	static const char *const known[] = { "enable", "disable",  "evlist", "mark",
					     "ping",   "snapshot", NULL };
	size_t count = 0;

	*stops = false;
	for (size_t start = 0, end = 0; end < size && !*stops; end++) {
		g_autofree char *line = NULL;

		if (text[end] && text[end] != '\n')
			continue;
		line = g_ascii_strdown(text + start, end - start <= MAX_LINE ? end - start : 0);
		g_strstrip(line);
		line[strcspn(line, " \t")] = '\0';
		*stops = !strcmp(line, "stop");
		count += g_strv_contains(known, line);
		start = end + 1;
	}
	return count;
}

static size_t drain(int fd)
{
	char bytes[PIPE_BUF];
	size_t total = 0;

	for (ssize_t count; (count = read(fd, bytes, sizeof(bytes))) > 0;)
		total += (size_t)count;
	return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *spec = g_strdup_printf("fd:%d,%d", commands[0], acks[1]);
	const size_t step = size ? 1 + size / MAX_WRITES + data[0] * 8U : 1;
	bool stopped = false, stops;
	struct control *control;
	size_t answered = 0;

	if (!size)
		return 0;

	REQUIRE(!control_open(&control, spec));
	for (size_t at = 1; at < size && !stopped; at += step) {
		REQUIRE(write(commands[1], data + at, MIN(step, size - at)) > 0);
		stopped = control_serve(control, &session, NULL);
		answered += drain(acks[0]);
	}
	REQUIRE(answered == ACK_SIZE * model((const char *)data + 1, size - 1, &stops));
	REQUIRE(stopped == stops);

	control_free(control);
	messages_drop();
	return 0;
}
