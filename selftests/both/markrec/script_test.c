// SPDX-License-Identifier: GPL-2.0
/* The stream, from markrec script, from --live and from stock perf. */
#include <perfmark.h>
#include <sys/prctl.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

static void named_thread(unsigned int number)
{
	prctl(PR_SET_NAME, "helper");
	perf_marker_printf("helper %d/%d on %d", getpid(), gettid(), cpu_hop(1));
}

SCENARIO(origins)
{
	prctl(PR_SET_NAME, "first");
	perf_marker_printf("first %d/%d on %d", getpid(), gettid(), cpu_hop(0));
	threads_run(1, named_thread);
	prctl(PR_SET_NAME, "renamed");
	perf_marker_printf("renamed %d/%d on %d", getpid(), gettid(), cpu_hop(1));
}

TEST(a_line_has_the_threads_name_ids_and_cpu_at_that_time)
{
	const struct stream stream = markers_of("$SELF origins");

	EXPECT_EQ(3, stream.count);
	entries_for_each(entry, stream)
		EXPECT_STREQ(entry->text, g_strdup_printf("%s %d/%d on %d", entry->comm, entry->pid,
							  entry->tid, entry->cpu));
}

SCENARIO(hostile)
{
	prctl(PR_SET_NAME, "a\nb\033[0m");
	perf_marker(0, "x\n     1.000000000 forged 1/1 [000] mark 0 y");
	perf_marker(0, "\033]0;title\a\r\t\\ \xc2\x9b \xe2\x80\xae \xff caf\xc3\xa9");
}

TEST(text_cannot_forge_a_line_or_steer_the_terminal)
{
	const struct stream stream = markers_of("$SELF hostile");

	ASSERT_EQ(2, stream.count);
	EXPECT_STREQ("a\\nb\\x1b[0m", stream.entries[0].comm);
	EXPECT_STREQ("x\\n     1.000000000 forged 1/1 [000] mark 0 y", stream.entries[0].text);
	EXPECT_STREQ("\\x1b]0;title\\x07\\r\\t\\\\ \\xc2\\x9b \\xe2\\x80\\xae \\xff caf\xc3\xa9",
		     stream.entries[1].text);
}

TEST(live_prints_what_script_prints_later)
{
	const char *live = shell_ok("markrec --live -g -- $APPS/spinner 30");

	EXPECT_EQ(240, stream_count(stream_parse(live), "mark", ""));
	EXPECT_EQ(0, strcmp(shell_ok("markrec script"), live));
}

SCENARIO(waits_for_echo)
{
	perf_marker(1, "are you there");
	while (access("seen", F_OK))
		usleep(10000);
}

TEST(live_prints_while_the_program_is_still_running)
{
	EXPECT_CONTAINS(shell_ok("markrec --live -e none -o /dev/null -- $SELF waits_for_echo |\n"
				 "{ read -r line; echo \"$line\"; touch seen; }"),
			"are you there");
}

SCENARIO(many)
{
	for (int i = 0; i < 10000; i++)
		perf_marker(i, "one of many");
	REQUIRE(g_file_set_contents("done", "done", -1, NULL));
}

TEST(a_stalled_or_closed_reader_of_live_costs_no_marker)
{
	const struct result result = shell("markrec --live -e none -- $SELF many | await done");

	EXPECT_STATUS(0, result);
	EXPECT_EQ(10000, summary_parse(result.err).written);
	EXPECT_EQ(10000, stream_read().count);
}

TEST(script_reports_output_that_it_cannot_write)
{
	struct result result;

	markers_of("$APPS/spinner 1");
	result = shell("markrec script >/dev/full");
	EXPECT_STATUS(1, result);
	EXPECT_CONTAINS(result.err, "No space left");
}

SCENARIO(greets)
{
	perf_marker_printf("hello from %s", "the app");
	perf_marker_gauge("depth", -3);
	cpu_burn(150);
}

/* An empty /sys hides the module and tracefs. */
#define WITHOUT_MODULE \
	"unshare -m sh -c 'mount -t tmpfs none /sys/kernel; mount -t tmpfs none /sys/bus; "

TEST(stock_perf_shows_the_text_without_the_module_and_without_a_warning)
{
	static const char *const readers[] = { "script", "report --stdio --sort trace" };

	shell_ok("markrec -e cpu-clock:u -- $SELF greets");
	for (int i = 0; i < ARRAY_SIZE(readers); i++) {
		const struct result result = shell(WITHOUT_MODULE "perf %s'", readers[i]);

		EXPECT_STATUS(0, result);
		EXPECT_STREQ("", result.err);
		EXPECT_CONTAINS(result.out, "mark 0 hello from the app");
		EXPECT_CONTAINS(result.out, "gauge -3 depth");
	}
	EXPECT_CONTAINS(perf_read("report --stdio"), "cpu_burn");
}

TEST(stock_perf_finds_the_build_ids_and_the_time_of_day)
{
	const char *today = g_strchomp(shell_ok("date +%%F"));

	shell_ok("markrec -- $SELF greets");
	EXPECT_CONTAINS(perf_read("buildid-list"),
			g_strchomp(shell_ok("perf buildid-list -i $SELF")));
	EXPECT_LE(0, strncmp(perf_read("script -F tod"), today, strlen(today)));
}

TEST_HARNESS_MAIN
