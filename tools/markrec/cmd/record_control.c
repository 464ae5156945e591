// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/diagnostic.h"
#include "base/escape.h"
#include "cmd/cmd.h"
#include "cmd/record_control.h"

/* In perf's words, which scripts wait for. */
static void switch_events(struct controlled *recording, const char *name, bool on)
{
	const char *state = on ? "enabled" : "disabled";

	if (!capture_switch(recording->capture, *name ? name : NULL, on))
		note("--control: there is no event '%s' to switch; evlist names them", name);
	else if (*name)
		note("Event %s %s", name, state);
	else
		note("Events %s", state);
}

static void run_enable(struct controlled *recording, const char *name)
{
	switch_events(recording, name, true);
}

static void run_disable(struct controlled *recording, const char *name)
{
	switch_events(recording, name, false);
}

static void print_event(const struct event *event, const char *option)
{
	const struct perf_event_attr *attr = &event->attr;
	g_autofree char *name = escape_string(event->name);
	const char *rate = attr->freq ? "sample_freq" : "sample_period";

	if (!strcmp(option, "-F"))
		fprintf(stderr, "%s: %s=%llu\n", name, rate, attr->sample_period);
	else if (!strcmp(option, "-v"))
		fprintf(stderr, "%s: type: %u, config: %#llx, %s: %llu, sample_type: %#llx\n", name,
			attr->type, attr->config, rate, attr->sample_period, attr->sample_type);
	else
		fprintf(stderr, "%s\n", name);
}

static void run_evlist(struct controlled *recording, const char *option)
{
	if (!g_strv_contains((const char *[]){ "", "-v", "-g", "-F", NULL }, option)) {
		note("--control: evlist takes -v, -g or -F, not '%s'", option);
		return;
	}
	for (unsigned int i = 0; i < recording->header->events->len; i++)
		if (!event_is_counter(header_event(recording->header, i)))
			print_event(header_event(recording->header, i), option);
}

static void run_mark(struct controlled *recording, const char *text)
{
	capture_mark(recording->capture, text);
}

/* Without --flight there is nothing to write, as in perf without --snapshot. */
static void run_snapshot(struct controlled *recording, const char *argument G_GNUC_UNUSED)
{
	if (recording->keep) {
		capture_drain(recording->capture);
		keep_trigger(recording->keep, TRIGGER_REQUEST);
		recording->awaits_snapshot = true;
	}
}

static const struct command {
	const char *name;
	void (*run)(struct controlled *recording, const char *argument); /* may be NULL */
} commands[] = {
	{ "enable", run_enable }, { "disable", run_disable },	{ "evlist", run_evlist },
	{ "mark", run_mark },	  { "snapshot", run_snapshot }, { "ping", NULL },
};

/* As in perf, what is not a command gets no acknowledgement. */
static void run(struct controlled *recording, const char *name, const char *argument)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (g_ascii_strcasecmp(name, commands[i].name) != 0)
			continue;
		if (commands[i].run)
			commands[i].run(recording, argument);
		messages_print();
		if (!recording->awaits_snapshot)
			control_acknowledge(recording->control);
		return;
	}
	note("--control: '%s' is not a command", name);
	suggest("enable, disable, evlist, mark, ping, snapshot or stop");
	messages_print();
}

static bool is_waiting(struct controlled *recording)
{
	if (recording->awaits_snapshot && !keep_is_busy(recording->keep)) {
		recording->awaits_snapshot = false;
		control_acknowledge(recording->control);
	}
	return recording->awaits_snapshot;
}

bool record_control_serve(struct controlled *recording)
{
	if (!is_waiting(recording))
		control_receive(recording->control);
	while (!is_waiting(recording)) {
		g_autofree char *line = control_next(recording->control);
		g_auto(GStrv) words = line ? g_strsplit_set(line, " \t", 2) : NULL;

		if (!words)
			return false;
		if (!g_ascii_strcasecmp(words[0], "stop"))
			return true;
		run(recording, words[0], words[1] ? g_strchug(words[1]) : "");
	}
	return false;
}
