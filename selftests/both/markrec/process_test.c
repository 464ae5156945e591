// SPDX-License-Identifier: GPL-2.0
/* How markrec treats the program that it launches. */
#include <perfmark.h>
#include <signal.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

static void announce(const char *file)
{
	REQUIRE(g_file_set_contents(file, g_strdup_printf("%d\n", getpid()), -1, NULL));
}

TEST(the_exit_status_is_the_programs)
{
	EXPECT_EQ(0, shell("markrec -- true").status);
	EXPECT_EQ(42, shell("markrec record sh -c 'exit 42'").status);
	EXPECT_EQ(128 + SIGSEGV, shell("markrec -- sh -c 'kill -SEGV $$'").status);
	EXPECT_EQ(42, shell("trap '' CHLD; exec markrec -- sh -c 'exit 42'").status);
}

TEST(a_program_that_cannot_run_is_127_or_126)
{
	struct result result = shell("markrec -- no-such-program");

	EXPECT_STATUS(127, result);
	EXPECT_CONTAINS(result.err, "no-such-program: command not found");
	result = shell("touch plain; markrec -- ./plain");
	EXPECT_STATUS(126, result);
	EXPECT_CONTAINS(result.err, "./plain: Permission denied");
	EXPECT_STREQ("plain\n", shell_ok("ls"));
}

TEST(standard_input_and_output_are_the_programs_alone)
{
	EXPECT_STREQ("one\ntwo\n", shell_ok("printf 'one\\ntwo\\n' | markrec -- cat"));
	EXPECT_STREQ("unread\n", shell_ok("echo unread | { markrec -- true; cat; }"));
}

TEST(the_program_inherits_no_signal_state_limit_or_descriptor_of_markrec)
{
	const char *state = "sh -c 'grep ^Sig[BI] /proc/self/status; ulimit -n; ls /proc/self/fd'";
	const char *setup = "ulimit -Sn 200; trap '' USR1 CHLD";

	EXPECT_STREQ(shell_ok("%s; exec %s", setup, state),
		     shell_ok("%s; exec markrec -- %s", setup, state));
}

TEST(closed_standard_descriptors_do_not_end_up_in_the_file)
{
	shell_ok("markrec -e none -- $APPS/spinner 1 <&- >&- 2>&-");
	EXPECT_EQ(8, stream_read().count);
}

TEST(the_commands_own_options_are_not_markrecs)
{
	EXPECT_STREQ("-o x -- --live\n",
		     shell_ok("markrec record -e none /bin/echo -o x -- --live"));
}

static void leave_gracefully(int number)
{
	perf_marker(number, "shutting down");
	_exit(3);
}

SCENARIO(serves)
{
	signal(SIGINT, !strcmp(argument, "deaf") ? SIG_IGN : SIG_DFL);
	if (!strcmp(argument, "graceful"))
		signal(SIGTERM, leave_gracefully);
	perf_marker(0, "serving");
	announce("ready");
	for (;;)
		pause();
}

static int stop_with(const char *signal_name, const char *manner)
{
	return shell("rm -f ready; markrec -e none -- $SELF serves %s & await ready; kill -%s $!; wait $!",
		     manner, signal_name)
		.status;
}

TEST(sigint_and_sigterm_reach_the_program_and_leave_a_valid_file)
{
	EXPECT_EQ(128 + SIGINT, stop_with("INT", "plainly"));
	EXPECT_CONTAINS(perf_read("script"), "serving");
	EXPECT_EQ(128 + SIGTERM, stop_with("TERM", "plainly"));
	EXPECT_CONTAINS(perf_read("script"), "serving");
}

TEST(a_signal_that_is_meant_for_the_program_does_not_end_the_recording)
{
	EXPECT_EQ(8,
		  markers_of("sh -c 'kill -USR1 $PPID; kill -USR2 $PPID; $APPS/spinner 1'").count);
}

TEST(a_graceful_shutdown_is_recorded)
{
	EXPECT_EQ(3, stop_with("TERM", "graceful"));
	EXPECT_EQ(1, stream_count(stream_read(), "mark", "15 shutting down"));
}

TEST(a_program_that_ignores_sigint_is_terminated_as_perf_would)
{
	EXPECT_EQ(128 + SIGTERM, stop_with("INT", "deaf"));
	EXPECT_EQ(1, stream_read().count);
}

TEST(the_file_is_finished_even_if_the_program_will_not_stop)
{
	const struct result result = shell(
		"markrec -e none -- sh -c 'trap \"\" TERM; echo $$ >ready; exec sleep 100' 2>log &\n"
		"await ready; kill $!; until grep -q 'waiting for' log; do sleep 0.1; done\n"
		"kill $!; wait $!; status=$?; kill -KILL $(cat ready) && exit $status");

	EXPECT_STATUS(128 + SIGTERM, result);
	EXPECT_EQ(0, stream_read().count);
}

SCENARIO(daemonizes)
{
	perf_marker(0, "parent");
	REQUIRE(!daemon(1, 0));
	REQUIRE(!close_range(3, ~0U, 0));
	while (argument && access(argument, F_OK))
		usleep(10000);
	usleep(200000);
	perf_marker(0, "daemon");
	announce("done");
}

TEST(a_daemon_left_behind_is_mentioned_and_unharmed)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none -- $SELF daemonizes go 2>&1"), "--wait-all");
	shell_ok("touch go; await done");
	EXPECT_EQ(1, stream_read().count);
	EXPECT_LACKS(shell_ok("markrec -- $APPS/spinner 1 2>&1"), "--wait-all");
}

TEST(wait_all_follows_a_daemon)
{
	shell_ok("markrec -e none --wait-all -- $SELF daemonizes");
	EXPECT_EQ(1, stream_count(stream_read(), "mark", "daemon"));
}

TEST(two_recordings_at_once_each_hold_their_own_program)
{
	shell_ok("markrec -e none -o other.data -- $SELF serves plainly & await ready\n"
		 "markrec -e none -- $APPS/spinner 2 && kill $! && ! wait $!");
	EXPECT_EQ(16, stream_read().count);
	EXPECT_EQ(1, stream_parse(shell_ok("markrec script -i other.data")).count);
}

TEST_HARNESS_MAIN
