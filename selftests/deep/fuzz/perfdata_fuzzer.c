// SPDX-License-Identifier: GPL-2.0
/* The input is a recording, and then a byte that picks the command to run on it. */
#include <errno.h>
#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "cmd/cmd.h"
#include "deep/fuzz/fuzzer.h"
#include "host/view.h"
#include "perfdata/block.h"
#include "perfdata/format.h"
#include "symbols/kallsyms.h"

#define WRITTEN "written.data"

/* From the section's start to its body, in the seeds: a zstd frame's header and a stored block's. */
#define SYMBOLS_BODY_AT (sizeof(struct file_symbols) + 6 + 3)

static const struct command {
	int (*run)(int argc, char **argv);
	const char *words;
} commands[] = {
	{ cmd_script, "script" },
	{ cmd_script, "script --span=request --time=10%,90%" },
	{ cmd_show, "show request --top=3" },
	{ cmd_report, "report" },
	{ cmd_report, "report --format=json --group-by=customer" },
	{ cmd_report, "report --format=csv --group-by=value --time=10%,90%" },
	{ cmd_report, "report --instances" },
	{ cmd_report, "report --span=request" },
	{ cmd_report, "report --span=request --group-by=customer --format=markdown" },
	{ cmd_report, "report --slow=request --above=p80 --instances --format=jsonl" },
	{ cmd_report, "report --slow=request --above=p80" },
	{ cmd_report, "report --slow=request --above=2ms --format=json" },
	{ cmd_export, "export --format=firefox" },
	{ cmd_export, "export --format=chrome" },
	{ cmd_export, "export --format=folded --span=request" },
	{ cmd_export, "export --format=chrome --above=p80" },
	{ cmd_export, "export --format=pprof -o /dev/null" },
	{ cmd_diff, "diff --fail-above=p50=5% old.data" },
	{ cmd_report, "report --above=p80 --format=html -o /dev/null" },
	{ cmd_diff, "diff --format=html -o /dev/null old.data" },
	{ cmd_repair, "repair -o " WRITTEN },
	{ cmd_script, "script --inline" },
	{ cmd_pack, "pack -o " WRITTEN },
	{ cmd_pack, "pack --redact -o " WRITTEN },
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

/* markrec forks only to run libtraceevent, whose crashes are not what this fuzzer looks for. */
pid_t __wrap_fork(void)
{
	errno = EAGAIN;
	return -1;
}

/* Returns the offsets of a plain file's records. */
static GArray *records_find(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	GArray *offsets = array_of(size_t);
	struct perf_event_header head;
	struct file_header file;

	cursor_copy(&in, &file, sizeof(file));
	for (size_t at = MIN(file.data.offset, size); block_peek(data + at, size - at, &head);
	     at += head.size)
		g_array_append_val(offsets, at);
	return offsets;
}

/* Gives one field of a record an extreme value, or that of another record, or a changed one. */
static void field_mutate(uint8_t *data, size_t size, const GArray *offsets, GRand *random)
{
	static const uint64_t extremes[] = { 0, 1, UINT32_MAX, INT64_MAX, 1ULL << 63, UINT64_MAX };
	const size_t width = g_rand_boolean(random) ? sizeof(uint64_t) : sizeof(uint32_t);
	const size_t field = (g_rand_int(random) % 28 + 2) * sizeof(uint32_t);
	const size_t to = *array_at(size_t, offsets, g_rand_int(random) % offsets->len) + field;
	const size_t from = *array_at(size_t, offsets, g_rand_int(random) % offsets->len) + field;
	const uint32_t way = g_rand_int(random) % 4;

	if (MAX(to, from) + width >= size)
		return;
	if (way == 0)
		memcpy(data + to, &extremes[g_rand_int(random) % G_N_ELEMENTS(extremes)], width);
	else if (way == 1)
		LLVMFuzzerMutate(data + to, width, width);
	else
		memmove(data + to, data + from, width);
}

/* Changes the body of a packed file's symbols, which end the file, and keeps its size. */
static bool symbols_mutate(uint8_t *data, size_t size)
{
	uint8_t *section = memmem(data, size, &(uint64_t){ SYMBOLS_MAGIC }, sizeof(uint64_t));
	const size_t left = section ? (size_t)(data + size - 1 - section) : 0;

	if (left <= SYMBOLS_BODY_AT)
		return false;
	LLVMFuzzerMutate(section + SYMBOLS_BODY_AT, left - SYMBOLS_BODY_AT, left - SYMBOLS_BODY_AT);
	return true;
}

/* libFuzzer's own mutations mostly shift the sections, and the reader refuses such a file at once. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GArray) offsets = records_find(data, size);

	if (g_rand_boolean(random) && symbols_mutate(data, size))
		return size;
	if (!offsets->len || g_rand_int(random) % 3 == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	for (int left = g_rand_int_range(random, 1, 8); left; left--)
		field_mutate(data, size, offsets, random);
	if (g_rand_int(random) % 4 == 0)
		data[size - 1] = (uint8_t)g_rand_int(random);
	return size;
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	g_autofree char *here = g_get_current_dir();

	input = memfd_create("recording", 0);
	REQUIRE(input >= 0 && g_setenv("XDG_CONFIG_HOME", here, TRUE));
	return 0;
}

static int run(const struct command *command, const char *path)
{
	g_autofree char *line = g_strdup_printf("%s -i %s", command->words, path);
	g_auto(GStrv) words = g_strsplit(line, " ", 0);
	const unsigned int argc = g_strv_length(words);
	g_autofree char **argv = g_memdup2(words, (argc + 1) * sizeof(*words));
	int status;

	optind = 0;
	status = command->run((int)argc, argv);
	REQUIRE(status != STATUS_USAGE);
	REQUIRE(messages_drop() || status != STATUS_ERROR);
	return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", input);
	const struct command *command;

	if (!size--)
		return 0;
	REQUIRE(!ftruncate(input, 0) && pwrite(input, data, size, 0) == (ssize_t)size);

	command = &commands[data[size] % G_N_ELEMENTS(commands)];
	if (run(command, path) == STATUS_OK && command->run == cmd_pack)
		run(&commands[0], WRITTEN);
	unlink(WRITTEN);
	return 0;
}
