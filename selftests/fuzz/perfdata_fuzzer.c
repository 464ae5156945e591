// SPDX-License-Identifier: GPL-2.0
/* The input is a recording, and then a byte that picks the command to run on it. */
#include <errno.h>
#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>

#include "array.h"
#include "cmd/cmd.h"
#include "fuzz/fuzzer.h"
#include "symbols/kernel.h"

#define REPAIRED "repaired.data"

static const struct command {
	int (*run)(int argc, char **argv);
	const char *words;
} commands[] = {
	{ cmd_script, "script" },
	{ cmd_report, "report" },
	{ cmd_report, "report --format=json --group-by=customer" },
	{ cmd_report, "report --format=csv --group-by=value --time=10%,90%" },
	{ cmd_report, "report --instances" },
	{ cmd_report, "report --span=request" },
	{ cmd_report, "report --slow=request --above=p80" },
	{ cmd_report, "report --slow=request --above=2ms --format=json" },
	{ cmd_export, "export --format=firefox" },
	{ cmd_export, "export --format=chrome" },
	{ cmd_export, "export --format=folded --span=request" },
	{ cmd_diff, "diff --fail-above=p50=5% old.data" },
	{ cmd_repair, "repair -o " REPAIRED },
};

static int input;

/* A recording names files, and a run must not depend on what this machine has in them. */
int __wrap_regular_file_open(const char *path G_GNUC_UNUSED)
{
	return -ENOENT;
}

uint64_t __wrap_kernel_symbol_address(const char *name G_GNUC_UNUSED)
{
	return 0;
}

GArray *__wrap_kernel_modules(void)
{
	return array_of(struct kernel_module);
}

/* The only child runs libtraceevent, and is there because that crashes. */
pid_t __wrap_fork(void)
{
	errno = EAGAIN;
	return -1;
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	input = memfd_create("recording", 0);
	REQUIRE(input >= 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct command *command;
	g_autofree char *line = NULL;
	g_auto(GStrv) words = NULL;
	g_autofree char **argv = NULL;
	unsigned int argc;
	int status;

	if (!size--)
		return 0;
	REQUIRE(!ftruncate(input, 0) && pwrite(input, data, size, 0) == (ssize_t)size);

	command = &commands[data[size] % G_N_ELEMENTS(commands)];
	line = g_strdup_printf("%s -i /proc/self/fd/%d", command->words, input);
	words = g_strsplit(line, " ", 0);
	argc = g_strv_length(words);
	argv = g_memdup2(words, (argc + 1) * sizeof(*words));
	optind = 0;
	status = command->run((int)argc, argv);

	REQUIRE(status != STATUS_USAGE);
	REQUIRE(messages_drop() || status != STATUS_ERROR);
	unlink(REPAIRED);
	return 0;
}
