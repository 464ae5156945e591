// SPDX-License-Identifier: GPL-2.0
/* The output file, and the earlier one that it replaces. */
#include <perfmark.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

TEST(the_file_is_private_and_the_earlier_one_becomes_old)
{
	shell_ok("umask 0; echo earlier >perf.data; echo oldest >perf.data.old; markrec -- true");
	EXPECT_STREQ("600\n", shell_ok("stat -c %%a perf.data"));
	EXPECT_STREQ("earlier\n", shell_ok("cat perf.data.old"));
	EXPECT_STREQ("perf.data\nperf.data.old\n", shell_ok("ls"));
}

TEST(a_failed_start_gives_cause_and_remedy_and_spares_both_earlier_files)
{
	static const char *const failures[][3] = {
		{ "-e cyclez", "unknown event 'cyclez'", "markrec list" },
		{ "-e nopmu/event=1/", "no PMU 'nopmu'", "software" },
		{ "-e software/config=999/", "cannot sample it", "-e cpu-clock" },
		{ "-o missing/perf.data", "missing/perf.data: No such file", "-o FILE" },
		{ "-o .", "not a regular file", "-o FILE" },
		{ "-o /dev/full", "No space left", "-o FILE" },
		{ "-o - --live", "standard output", "-o FILE" },
		{ "--frequency 9", "no option --frequency", "--help" },
	};

	shell_ok("echo earlier >perf.data; echo oldest >perf.data.old");
	for (int i = 0; i < ARRAY_SIZE(failures); i++) {
		const struct result result = shell("markrec %s -- touch started", failures[i][0]);

		EXPECT_STATUS(125, result);
		EXPECT_CONTAINS(result.err, failures[i][1]);
		ASSERT_NE(NULL, strstr(result.err, "\ntry: "));
		EXPECT_CONTAINS(strstr(result.err, "\ntry: "), failures[i][2]);
	}
	EXPECT_EQ(127, shell("markrec -- no-such-program").status);
	EXPECT_STREQ("earlier\noldest\n", shell_ok("cat *"));
	EXPECT_STREQ("perf.data\nperf.data.old\n", shell_ok("ls"));
}

TEST(the_summary_gives_the_counts_and_a_command_that_works)
{
	const char *messages =
		shell_ok("markrec -e cpu-clock -o \"it's mine\" -- $APPS/spinner 3 2>&1");
	const struct stream stream = stream_parse(shell_ok("%s", g_strrstr(messages, ", or ") + 5));

	EXPECT_CONTAINS(messages, "markers: 24 written, 0 lost, 24 emitted\n");
	EXPECT_CONTAINS(messages, g_strdup_printf("cpu-clock samples: %u written, ",
						  stream_count(stream, "cpu-clock", "")));
	EXPECT_EQ(24, stream_count(stream, "mark", ""));
}

TEST(a_link_is_followed_and_a_device_is_not_renamed)
{
	shell_ok(
		"echo earlier >target; ln -s target perf.data; markrec -e none -- $APPS/spinner 1");
	EXPECT_EQ(8, stream_read().count);
	EXPECT_STREQ("target\nearlier\n", shell_ok("readlink perf.data; cat target.old"));
	shell_ok(
		"ln -s /dev/null null; markrec -o null -- true; test -c null && ! test -e /dev/null.old");
}

TEST(when_the_file_cannot_grow_the_program_runs_on_and_the_start_is_kept)
{
	const struct result result = shell(
		"ulimit -f 700; markrec -e none -- sh -c 'ulimit -c 0; $SELF flood; echo finished'");
	const struct result kept = shell("markrec script");

	EXPECT_STATUS(125, result);
	EXPECT_STREQ("finished\n", result.out);
	EXPECT_CONTAINS(result.err, "cannot write perf.data: File too large");
	EXPECT_CONTAINS(result.err, "holds only the start");
	EXPECT_STATUS(1, kept);
	EXPECT_CONTAINS(kept.err, "later records are missing");
	EXPECT_LT(1000, stream_parse(kept.out).count);
	EXPECT_EQ(stream_parse(kept.out).count, count_of(perf_read("script"), "\n"));
}

SCENARIO(flood)
{
	for (int i = 0; i < 20000; i++)
		perf_marker(i, "flood");
}

TEST_HARNESS_MAIN
