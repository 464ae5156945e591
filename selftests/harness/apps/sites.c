// SPDX-License-Identifier: GPL-2.0
/*
 * Prints what symbols/sites finds, without probing anything.
 *
 * Usage: sites span|mark|usdt COMMAND|PID[,PID]... NAME[@FILE]|- [argN|VARIABLE]...
 * With "-", each line of standard input is a name, and a refusal goes to standard output.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "symbols/sites/sites.h"

static const char *const roles[] = {
	[SITE_FALL_THROUGH] = "fall_through",
	[SITE_POINT] = "point",
	[SITE_ENTRY] = "entry",
	[SITE_TAIL_CALL] = "tail_call",
	[SITE_LEAVE] = "leave",
	[SITE_RETURN] = "return",
	[SITE_TAIL_RETURN] = "tail_return",
	[SITE_TAIL_ENTRY] = "tail_entry",
	[SITE_MAY_LEAVE] = "may_leave",
};

static void print_diagnostics(FILE *stream)
{
	for (struct diagnostic *line; (line = diagnostic_take()); g_free(line))
		fprintf(stream, "%s: %s\n", line->kind == DIAGNOSTIC_REMEDY ? "try" : "note",
			line->text);
}

static int print_fetch(const struct probe_target *target, const struct site *site, const char *what)
{
	struct fetch fetch;
	const int err = g_str_has_prefix(what, "arg") ?
				fetch_argument(target, site, atoi(what + 3), &fetch) :
				fetch_variable(target, site, what, &fetch);

	if (!err)
		printf(" %s:%c%d", fetch.expression, fetch.is_signed ? 's' : 'u', 8 * fetch.size);
	return err;
}

static int print_target(const struct probe_target *target, char **fetches)
{
	int err = 0;

	printf("target\t%s\t%s\n", target->name, binary_path(target->binary));
	array_for_each(const struct site, site, target->sites) {
		printf("%s %" PRIu64 " %" PRIu64, roles[site->role], site->offset,
		       site->target | site->semaphore);
		if (site->role == SITE_ENTRY || site->role == SITE_POINT)
			for (char **what = fetches; *what; what++)
				err |= print_fetch(target, site, *what);
		putchar('\n');
	}
	return err;
}

static int find(struct binaries *binaries, const char *kind, char *name, char **fetches)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	char *file = strrchr(name, '@');
	int err;

	if (file)
		*file++ = '\0';
	if (strcmp(kind, "usdt"))
		err = sites_find_functions(binaries, name, file, !strcmp(kind, "span"), targets);
	else
		err = sites_find_usdt(binaries, name, file, targets);
	pointers_for_each(const struct probe_target, target, targets)
		err |= print_target(target, fetches);
	return err;
}

static struct binaries *open_binaries(char *where)
{
	g_autoptr(GArray) pids = array_of(pid_t);

	if (!g_ascii_isdigit(*where))
		return binaries_of_command(where);
	while (where) {
		const pid_t pid = atoi(strsep(&where, ","));

		g_array_append_val(pids, pid);
	}
	return binaries_of_processes(pids);
}

int main(int argc, char **argv)
{
	struct binaries *binaries = argc > 3 ? open_binaries(argv[2]) : NULL;
	g_autofree char *line = NULL;
	int err = !binaries;
	size_t size;

	if (binaries && strcmp(argv[3], "-"))
		err = find(binaries, argv[1], argv[3], argv + 4);
	while (binaries && !strcmp(argv[3], "-") && getline(&line, &size, stdin) > 0) {
		printf("name\t%s", line);
		find(binaries, argv[1], g_strchomp(line), argv + 4);
		print_diagnostics(stdout);
	}
	print_diagnostics(stderr);
	binaries_free(binaries);
	return !!err;
}
