// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/list_probes.h"
#include "host/procfs.h"
#include "symbols/sites/sites.h"

#define NAME_WIDTH 62

struct listing {
	struct sink sink;
	const char *prefix;
	unsigned int printed;
};

bool list_probes_is_kind(const char *word)
{
	return word && (!strcmp(word, "usdt") || !strcmp(word, "functions"));
}

static void print_probe(void *context, const struct listed_probe *probe)
{
	struct listing *listing = context;
	g_autofree char *what = g_strconcat(listing->prefix, probe->name, "@", probe->file, NULL);
	const size_t start = sink_mark(&listing->sink);

	sink_escaped(&listing->sink, what, strlen(what));
	if (*probe->remark) {
		sink_pad(&listing->sink, start, NAME_WIDTH);
		sink_string(&listing->sink, " ");
		sink_escaped(&listing->sink, probe->remark, strlen(probe->remark));
	}
	sink_end_line(&listing->sink);
	listing->printed++;
}

static struct binaries *open_processes(const GArray *pids)
{
	array_for_each(const pid_t, pid, pids) {
		g_autofree char *maps = procfs_read(*pid, "maps");

		if (!maps) {
			note("cannot read the maps of process %d: %s", *pid,
			     procfs_process_of(*pid) ? "that takes its own user, or root" :
						       "there is no such process");
			return NULL;
		}
	}
	return binaries_of_processes(pids);
}

/* A name may be a library in the working directory, which is no command. */
static struct binaries *open_file(const char *file)
{
	g_autofree char *command = g_find_program_in_path(file);
	g_autofree char *here = g_strconcat("./", file, NULL);

	return binaries_of_command(command || strchr(file, '/') || access(file, F_OK) ? file :
											here);
}

static int print_all(struct binaries *binaries, bool is_usdt, const char *filter)
{
	g_autofree char *glob =
		strpbrk(filter, "*?[") ? g_strdup(filter) : g_strconcat("*", filter, "*", NULL);
	struct listing listing = { .prefix = is_usdt ? "usdt:" : "" };
	int err;

	results_open(&listing.sink, STDOUT_FILENO);
	err = (is_usdt ? sites_list_usdt : sites_list_functions)(binaries, glob, print_probe,
								 &listing);
	if (results_close(&listing.sink, err))
		return STATUS_ERROR;
	if (listing.printed)
		return STATUS_OK;
	return fail(STATUS_ERROR, "there is no %s%s%s", is_usdt ? "USDT probe" : "function",
		    *filter ? " that matches " : "", filter);
}

int list_probes(char *const *words, const GArray *pids)
{
	const unsigned int count = g_strv_length((char **)words), needed = pids ? 1 : 2;
	struct binaries *binaries;
	int status;

	if (!list_probes_is_kind(words[0]) || count < needed || count > needed + 1) {
		note("to list functions or USDT probes takes one file or -p, and at most one glob");
		suggest("markrec list %s FILE|-p PID [GLOB]",
			list_probes_is_kind(words[0]) ? words[0] : "functions|usdt");
		return STATUS_USAGE;
	}
	binaries = pids ? open_processes(pids) : open_file(words[1]);
	if (!binaries)
		return STATUS_ERROR;
	status = print_all(binaries, !strcmp(words[0], "usdt"), words[needed] ?: "");
	binaries_free(binaries);
	return status;
}
