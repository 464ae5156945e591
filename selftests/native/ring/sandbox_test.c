// SPDX-License-Identifier: GPL-2.0
/* Namespaces, and machines that forbid perf. */
#include <perfmark.h>
#include <sched.h>

#include "harness/ordering.h"
#include "harness/scenario.h"
#include "harness/seccomp.h"
#include "harness/stream.h"
#include "harness/test.h"

#define CONTAINER "unshare --user --map-root-user --net --ipc --pid --fork --mount-proc "

TEST(markers_from_a_container_have_the_samples_ids)
{
	shell_ok("markrec -e cpu-clock -- " CONTAINER "$APPS/spinner 40");
	EXPECT_ORDERED(ordering_by_markrec("cpu-clock"), 320);
	EXPECT_ORDERED(ordering_by_perf("cpu-clock"), 320);
	EXPECT_LACKS(perf_read("script --show-mmap-events"), "perfmark-");
}

static void mark_own_name(unsigned int number)
{
	char *name = g_strdup_printf("thread-%u", number);

	prctl(PR_SET_NAME, name);
	REQUIRE(!perf_marker(0, name));
}

SCENARIO(named_threads)
{
	threads_run(50, mark_own_name);
}

static unsigned int count_own_names(struct stream stream)
{
	unsigned int count = 0;

	entries_for_each(entry, stream)
		count += !strcmp(entry->comm, entry->text);
	return count;
}

/* The names come from perf's records, so they match only if the ids do. */
TEST(a_containers_threads_have_the_samples_ids_even_if_they_exit_at_once)
{
	EXPECT_EQ(50, count_own_names(markers_of(CONTAINER "$SELF named_threads")));
}

static void name_threads(void)
{
	threads_run(10, mark_own_name);
}

SCENARIO(enters_container)
{
	REQUIRE(!unshare(CLONE_NEWPID));
	child_join(child_start(name_threads));
}

TEST(so_do_those_of_a_fork_into_a_new_pid_namespace)
{
	EXPECT_EQ(10, count_own_names(markers_of("$SELF enters_container")));
}

SCENARIO(without_perf)
{
	seccomp_answer(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
	execlp("sh", "sh", "-c", argument, NULL);
}

TEST(where_perf_is_forbidden_it_says_so_and_records_the_markers_alone)
{
	const char *messages = shell_ok("$SELF without_perf 'markrec -- $SELF named_threads' 2>&1");

	EXPECT_CONTAINS(messages, "forbids perf_event_open");
	EXPECT_CONTAINS(messages, "recording markers alone");
	EXPECT_CONTAINS(messages, "50 emitted by the processes that reached markrec");
	EXPECT_EQ(50, count_own_names(stream_read()));
	EXPECT_EQ(50, count_of(perf_read("script"), "perfmark:marker: mark 0 thread-"));
}

TEST(without_perf_wait_all_still_waits_for_a_daemon_that_has_yet_to_mark)
{
	shell_ok(
		"$SELF without_perf 'markrec --wait-all -- setsid -f sh -c \"sleep 0.3; $APPS/spinner 1\"'");
	EXPECT_EQ(8, stream_read().count);
}

TEST(a_program_without_the_library_is_given_as_a_reason_for_no_markers)
{
	EXPECT_CONTAINS(shell_ok("markrec -- true 2>&1"), "no program sent a marker");
	EXPECT_LACKS(shell_ok("markrec -- $APPS/spinner 1 2>&1"), "no program sent a marker");
}

TEST(markrec_itself_is_not_taken_for_a_program_with_release_0_1)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none -- $BUILD/bin/markrec --version 2>&1"),
			"0 written, 0 lost");
}

TEST(stacks_at_markers_are_said_to_need_the_kernel)
{
	EXPECT_CONTAINS(shell_ok("markrec -g -- $APPS/spinner 1 2>&1"),
			"stacks at markers need --transport=kernel");
	EXPECT_TRUE(g_regex_match_simple(" 0 b\n\talternate\\+", shell_ok("markrec script"), 0, 0));
}

TEST(a_ring_too_small_is_enlarged_with_a_notice)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none --ring-size 4096 -- $APPS/spinner 1 2>&1"),
			"rings of 32 KiB");
	EXPECT_EQ(8, stream_read().count);
}

TEST_HARNESS_MAIN
