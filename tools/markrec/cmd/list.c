// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/list_probes.h"
#include "cmd/parse.h"
#include "events/list.h"

#define NAME_WIDTH 48
#define CLASS_WIDTH 10

static const char help[] =
	"Usage: markrec list [KIND | TEXT | GLOB]...\n"
	"       markrec list functions|usdt FILE|-p PID [TEXT | GLOB]\n"
	"\n"
	"Print the events that this machine has for -e, one a line. A kind is hardware (hw),\n"
	"cache, software (sw), pmu, vendor or tracepoint. Other words filter the names.\n"
	"\n"
	"Or print the functions or the USDT probes of a program and its libraries, as record\n"
	"takes them. FILE is a path, or a command in PATH.\n"
	"\n"
	"  -p, --pid PID,...   look in what these processes have mapped\n"
	"  -h, --help          print this help\n"
	"\n"
	"Examples:\n"
	"  markrec list hw sw\n"
	"  markrec list 'sched:*'\n"
	"  markrec list usdt python3\n"
	"  markrec list functions -p 4711 'sqlite3_*'\n";

/* In each pair, the second spelling is perf's. */
static const char *const class_names[EVENT_CLASSES][2] = {
	[EVENTS_HARDWARE] = { "hardware", "hw" },
	[EVENTS_CACHE] = { "cache", "hwcache" },
	[EVENTS_SOFTWARE] = { "software", "sw" },
	[EVENTS_PMU] = { "pmu", "pmus" },
	[EVENTS_VENDOR] = { "vendor", "pfm" },
	[EVENTS_TRACEPOINT] = { "tracepoint", "tracepoints" },
};

struct listing {
	unsigned int classes; /* a bit for each class that was asked for */
	GPtrArray *globs;
	enum event_class class;
	unsigned int printed;
};

static void take_word(struct listing *listing, const char *word)
{
	for (unsigned int class = 0; class < EVENT_CLASSES; class ++) {
		if (!g_ascii_strcasecmp(word, class_names[class][0]) ||
		    !g_ascii_strcasecmp(word, class_names[class][1])) {
			listing->classes |= 1U << class;
			return;
		}
	}
	g_ptr_array_add(listing->globs,
			strpbrk(word, "*?[") ? g_strdup(word) : g_strconcat("*", word, "*", NULL));
}

static void print_event(void *context, const char *name, const char *description)
{
	struct listing *listing = context;
	bool wanted = !listing->globs->len;

	for (unsigned int i = 0; i < listing->globs->len; i++)
		wanted |= !fnmatch(g_ptr_array_index(listing->globs, i), name, FNM_CASEFOLD);
	if (!wanted)
		return;

	printf("%-*s %-*s%s%.*s\n", NAME_WIDTH, name, *description ? CLASS_WIDTH : 0,
	       class_names[listing->class][0], *description ? " " : "",
	       (int)strcspn(description, "\n"), description);
	listing->printed++;
}

static unsigned int list_events(char *const *words)
{
	g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);
	struct listing listing = { .globs = globs };

	for (; *words; words++)
		take_word(&listing, *words);
	for (; listing.class < EVENT_CLASSES; listing.class ++)
		if (!listing.classes || listing.classes & 1U << listing.class)
			event_list(listing.class, print_event, &listing);
	return listing.printed;
}

static bool is_file_or_command(const char *word)
{
	g_autofree char *command = word ? g_find_program_in_path(word) : NULL;

	return command || (word && g_file_test(word, G_FILE_TEST_IS_REGULAR));
}

/* Without a file, "functions" and "usdt" filter the events as any other words do. */
static int list_words(char *const *words)
{
	const bool may_be_probes = list_probes_is_kind(words[0]);

	if (may_be_probes && is_file_or_command(words[1]))
		return list_probes(words, NULL);
	if (!list_events(words))
		return may_be_probes ? MIN(list_probes(words, NULL), STATUS_ERROR) :
				       fail(STATUS_ERROR, "this machine has no such event");
	if (fflush(stdout) || ferror(stdout))
		return fail(STATUS_ERROR, "cannot write the output: %m");
	return STATUS_OK;
}

int cmd_list(int argc, char **argv)
{
	static const struct option known[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	g_autoptr(GArray) pids = NULL;
	int option;

	while ((option = getopt_long(argc, argv, ":hp:", known, NULL)) != -1) {
		if (option == 'h')
			return fputs(help, stdout) < 0 ? STATUS_ERROR : STATUS_OK;
		if (option == 'p' ? option_ids("--pid", optarg, 1, INT32_MAX, &pids) :
				    option_refuse("list", option, argv))
			return STATUS_USAGE;
	}
	return pids ? list_probes(argv + optind, pids) : list_words(argv + optind);
}
