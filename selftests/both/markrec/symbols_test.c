// SPDX-License-Identifier: GPL-2.0
/* Names for addresses, checked against stock perf's. */
#include <sys/mman.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

/* The "symbol+offset" of each sample in a function with that prefix, a line each. */
#define MATCHES "| grep -o ' %s[a-z_0-9]*+0x[0-9a-f]*'"

#define EXPECT_AS_PERF(prefix)                                                 \
	do {                                                                   \
		const char *ours = shell_ok("markrec script" MATCHES, prefix); \
		EXPECT_LT(5, count_of(ours, "\n"));                            \
		EXPECT_STREQ(shell_ok("perf script" MATCHES, prefix), ours);   \
	} while (0)

TEST(position_independent_fixed_static_and_stripped_programs)
{
	static const char *const programs[] = { "spinner", "spinner-fixed", "spinner-static",
						"spinner-stripped" };

	for (int i = 0; i < ARRAY_SIZE(programs); i++) {
		shell_ok("markrec -e cpu-clock:u -- $APPS/%s 15", programs[i]);
		EXPECT_AS_PERF("spin_");
		EXPECT_CONTAINS(shell_ok("markrec script"), g_strdup_printf("/%s)\n", programs[i]));
	}
}

TEST(plugins_that_are_loaded_at_one_address_in_turn)
{
	const char *last = "";
	struct stream stream;
	int changes = 0;

	shell_ok(
		"cp $APPS/plugin.so one.so; cp one.so two.so\n"
		"LD_LIBRARY_PATH=$APPS/../../lib markrec -e cpu-clock:u -- $APPS/host ./{one,two,one}.so");
	EXPECT_AS_PERF("plugin_spin");
	stream = stream_read();
	entries_for_each(entry, stream) {
		if (g_str_has_prefix(entry->rest, "plugin_spin")) {
			changes += strcmp(last, strchr(entry->rest, '(')) != 0;
			last = strchr(entry->rest, '(');
		}
	}
	EXPECT_EQ(3, changes);
}

static void burn(void)
{
	cpu_burn(200);
}

SCENARIO(forks_and_execs)
{
	char *spinner = g_build_filename(getenv("APPS"), "spinner-fixed", NULL);

	child_join(child_start(burn));
	execl(spinner, spinner, "15", NULL);
	REQUIRE(false);
}

TEST(a_child_has_its_parents_mappings_and_an_exec_has_new_ones)
{
	shell_ok("markrec -e cpu-clock:u -- $SELF forks_and_execs");
	EXPECT_AS_PERF("cpu_burn");
	EXPECT_AS_PERF("spin_");
}

TEST(the_kernel_has_its_names_from_kallsyms)
{
	kallsyms_uncover();
	shell_ok(
		"markrec -e context-switches -c 1 -- sh -c 'for i in 1 2 3 4 5 6; do sleep 0.01; done'");
	EXPECT_AS_PERF("_*schedule");
	EXPECT_CONTAINS(shell_ok("markrec script"), " ([kernel.kallsyms])\n");
}

TEST(a_changed_or_missing_program_gets_a_warning_and_no_names)
{
	struct result result;

	setenv("PERF_BUILDID_DIR", "/dev/null", 1);
	shell_ok("cp $APPS/spinner-static app; markrec -e cpu-clock:u -- ./app 3");
	result = shell("cp $APPS/spinner-fixed app; markrec script");
	EXPECT_STATUS(0, result);
	EXPECT_EQ(1, count_of(result.err, "/app: it has changed since the recording"));
	EXPECT_LACKS(result.out, "spin_");
	EXPECT_CONTAINS(result.out, "[unknown]+0x");
	EXPECT_CONTAINS(shell("rm app; markrec script").err, "/app: No such file");
}

TEST(cxx_and_rust_names_are_demangled)
{
	struct stream stream;

	shell_ok("markrec -e cpu-clock:u -- $APPS/layers");
	stream = stream_read();
	EXPECT_LT(5, stream_count(stream, "cpu-clock:u", "shop::Basket<int>::total+"));
	EXPECT_LT(5, stream_count(stream, "cpu-clock:u", "shop::price::total+"));
	EXPECT_LT(5, stream_count(stream, "cpu-clock:u", "shop::stock::count+"));
}

TEST(dwarf_unwinds_through_code_without_frame_pointers)
{
	GRegex *whole =
		g_regex_new("total\\+.*\n.*slow_compare\\+.*\n(?:\t.*\n)+?.*sort_two", 0, 0, NULL);
	unsigned int stacks;
	const char *text;

	shell_ok("markrec -e cpu-clock --call-graph dwarf -- $APPS/layers");
	text = shell_ok("markrec script");
	stacks = g_strv_length(g_regex_split(whole, text, 0)) - 1;
	EXPECT_LT(10, stacks);
	EXPECT_EQ(count_of(text, "\n\tshop::Basket") + count_of(text, "\n\tshop::price"), stacks);
	EXPECT_TRUE(g_regex_match(whole, perf_read("script --no-inline"), 0, NULL));
}

/* Copies the code of a function that is known to be short, and runs the copy. */
static __attribute__((noinline, aligned(64))) void countdown(long count)
{
	while (count--)
		__asm__ __volatile__("");
}

SCENARIO(compiles)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *map = g_strdup_printf("/tmp/perf-%d.map", getpid());
	const uint64_t end = monotonic_ns() + 400000000;

	memcpy(code + 128, countdown, 128);
	__builtin___clear_cache(code, code + 256);
	REQUIRE(g_file_set_contents(
		map,
		g_strdup_printf(
			"nonsense\n%lx 2 a stale entry inside it\n%lx 80 JS:*made up.js:1\r\n",
			(uintptr_t)code + 129, (uintptr_t)code + 128),
		-1, NULL));
	puts(map);
	while (monotonic_ns() < end)
		((void (*)(long))(code + 128))(1000000);
}

TEST(generated_code_has_the_names_in_its_perf_map)
{
	const char *map = g_strchomp(shell_ok("markrec -e cpu-clock:u -- $SELF compiles"));

	EXPECT_LT(5, stream_count(stream_read(), "cpu-clock:u", "JS:*made up.js:1+"));
	ASSERT_EQ(0, unlink(map));
	EXPECT_CONTAINS(shell("markrec script").err, map);
}

TEST_HARNESS_MAIN
