// SPDX-License-Identifier: GPL-2.0
/* What markrec gets from the module alone. */
#include <perfmark.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

TEST(echo_makes_a_marker)
{
	const struct stream stream = markers_of("sh -c 'echo from the shell >/dev/perfmark'");

	ASSERT_EQ(1, stream.count);
	EXPECT_STREQ("from the shell", stream.entries[0].text);
}

static __attribute__((noinline)) void handle_request(void)
{
	perf_marker_printf("with a %s", "stack");
}

SCENARIO(nested)
{
	handle_request();
	__asm__ __volatile__("");
}

TEST(a_markers_stack_starts_in_the_program)
{
	const char *text;

	shell_ok("markrec -g -e none -- $SELF nested");
	text = shell_ok("markrec script");
	EXPECT_TRUE(g_regex_match_simple("with a stack\n\thandle_request.*\n\tscenario_nested",
					 text, 0, 0))
	TH_LOG("%s", text);
	EXPECT_CONTAINS(perf_read("script"), "scenario_nested");
}

TEST(a_recording_inside_another_reaches_both)
{
	EXPECT_EQ(8, markers_of("markrec -e none -o inner.data -- $APPS/spinner 1").count);
	EXPECT_EQ(8, stream_parse(shell_ok("markrec script -i inner.data")).count);
}

SCENARIO(assorted)
{
	cpu_hop(0);
	perf_marker_printf("%4000d", 1);
	perf_marker_span("span", 2, 3, 4);
	perf_marker_label("key", "text");
}

/* Both recorders watch one run, so only the times and the event ids differ. */
TEST(both_transports_can_listen_and_give_the_same_records)
{
	static const char *const views[] = {
		"perf evlist -v -i $file",
		"perf script -F comm,pid,tid,cpu,event,trace,ip,sym -i $file",
		"perf report --stdio --raw-trace -s trace -i $file | grep seq= | sort",
		"markrec script -i $file | cut -c17-",
	};

	shell_ok(
		"markrec -e none -- markrec -e none --transport=ring -o ring.data -- $SELF assorted");
	EXPECT_EQ(3, stream_read().count);
	for (int i = 0; i < ARRAY_SIZE(views); i++)
		EXPECT_STREQ(shell_ok("file=perf.data; %s", views[i]),
			     shell_ok("file=ring.data; %s", views[i]));
}

SCENARIO(jails_itself)
{
	REQUIRE(!chroot(".") && !setuid(65534));
	REQUIRE(!perf_marker(0, "first, from the jail"));
}

TEST(a_program_can_change_its_root_and_user_before_its_first_marker)
{
	EXPECT_EQ(1, markers_of("$SELF jails_itself").count);
}

SCENARIO(says_tid)
{
	perf_marker(gettid(), "tid");
}

TEST(in_a_pid_namespace_the_raw_data_has_the_recorders_view)
{
	const char *text;

	shell_ok("unshare --pid --fork --mount-proc markrec -e none -- $SELF says_tid");
	text = perf_read("report --stdio -s common_pid,value");
	EXPECT_TRUE(g_regex_match_simple("% +2 +2 *\n", text, 0, 0)) TH_LOG("%s", text);
}

TEST(in_a_pid_namespace_a_shell_has_the_recorders_id_for_it)
{
	struct stream stream;

	shell_ok(
		"unshare --pid --fork --mount-proc markrec -e none -- sh -c 'markrec mark hello; :'");
	stream = stream_read();
	ASSERT_EQ(1, stream.count);
	EXPECT_EQ(2, stream.entries[0].tid);
}

TEST_HARNESS_MAIN
