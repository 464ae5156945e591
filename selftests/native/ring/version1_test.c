// SPDX-License-Identifier: GPL-2.0
/*
 * Both ends of version 1. Without the status of version 2, the library takes markrec for release
 * 0.1. deep/packages/release_test.sh has the real release at either end.
 */
#include <perfmark.h>

#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define OLD "sh -c 'rm $PERFMARK_RECORDER" ARENA_STATUS_FILE "; exec \"$@\"' sh "

static void mark_each_way(unsigned int number)
{
	for (int i = 0; i < 1000; i++) {
		REQUIRE(!perf_marker(gettid(), "tid"));
		REQUIRE(!perf_marker_span("odd length", 0, 1, 2));
		REQUIRE(!perf_marker_printf("%.1f", 0.5));
	}
}

static void mark_in_child(void)
{
	mark_each_way(0);
}

SCENARIO(marks)
{
	mark_each_way(0);
	threads_run(2, mark_each_way);
	child_join(child_start(mark_in_child));
	REQUIRE(!arenas_mapped(getpid()));
}

TEST(threads_and_children_each_send_a_ring)
{
	const struct stream stream = markers_of(OLD "$SELF marks");

	EXPECT_EQ(4000, stream_count(stream, "span", "odd length"));
	EXPECT_EQ(4000, stream_count(stream, "mark", " 0.5"));
	EXPECT_EQ(4000, stream_count(stream, "mark", " tid"));
	entries_for_each(entry, stream)
		ASSERT_TRUE(strcmp(entry->text, "tid") || entry->value == entry->tid);
}

TEST(threads_in_a_pid_namespace_get_the_recorders_ids)
{
	const struct stream stream =
		markers_of(OLD "unshare --pid --fork --mount-proc $SELF marks");

	EXPECT_EQ(12000, stream.count);
	entries_for_each(entry, stream)
		ASSERT_STREQ("version1_test", entry->comm);
}

SCENARIO(overflows)
{
	recorder_stop();
	mark_each_way(0);
	recorder_continue();
}

TEST(loss_is_counted)
{
	const char *messages =
		shell_ok("markrec -e none --ring-size 32K -- " OLD "$SELF overflows 2>&1");

	EXPECT_EQ(3000, summary_parse(messages).emitted);
	EXPECT_LT(2000, summary_parse(messages).lost);
}

TEST_HARNESS_MAIN
