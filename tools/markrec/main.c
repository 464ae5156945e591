// SPDX-License-Identifier: GPL-2.0
/* markrec: records a program's markers beside perf samples, and reads them back. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"

static const struct verb {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *purpose;
} verbs[] = {
	{ "record", cmd_record, "run a command, and record its markers beside samples" },
	{ "report", cmd_report,
	  "show each span's statistics, or why its slow instances were slow" },
	{ "show", cmd_show, "show one instance of a span as a waterfall, with what it waited for" },
	{ "diff", cmd_diff, "compare the spans of old runs and new ones" },
	{ "export", cmd_export, "write a timeline, a profile or folded stacks for another tool" },
	{ "script", cmd_script, "print a recording's markers and samples in time order" },
	{ "pack", cmd_pack, "write one file that gives the same answers on any machine" },
	{ "repair", cmd_repair, "make a truncated or unfinished recording readable by stock perf" },
	{ "mark", cmd_mark, "emit a marker from a shell script" },
	{ "list", cmd_list, "print this machine's events, or a program's functions and probes" },
	{ "doctor", cmd_doctor, "check what can be recorded here, and say how to fix the rest" },
};

static int print_help(FILE *to, int status)
{
	fputs("Usage: markrec [OPTION]... -- COMMAND [ARGUMENT]...\n"
	      "       markrec VERB [OPTION]...\n\n",
	      to);
	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		fprintf(to, "  %-8s %s\n", verbs[i].name, verbs[i].purpose);
	fputs("\nThe first form records. 'markrec VERB --help' lists a verb's options.\n"
	      "\n"
	      "  -h, --help      print this help\n"
	      "      --version   print the version\n"
	      "\n"
	      "Examples:\n"
	      "  markrec -g -- ./server\n"
	      "  markrec report --slow request\n",
	      to);
	return status;
}

/*
 * If descriptor 2 were closed, the recording could be opened as 2, and messages would corrupt it.
 * With O_CLOEXEC, a launched program still finds the descriptor closed.
 */
static void occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2)
		return print_help(stderr, STATUS_USAGE);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return print_help(stdout, STATUS_OK);
	if (!strcmp(argv[1], "--version"))
		return puts("markrec " MARKREC_VERSION) < 0 ? STATUS_ERROR : STATUS_OK;
	if (argv[1][0] == '-')
		return cmd_record(argc, argv);

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		if (!strcmp(argv[1], verbs[i].name))
			return verbs[i].run(argc - 1, argv + 1);

	note("'%s' is not a verb", argv[1]);
	suggest("markrec -- %s to record it, or markrec --help", argv[1]);
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	int status;

	occupy_standard_descriptors();
	status = dispatch(argc, argv);
	messages_print();
	return status;
}
