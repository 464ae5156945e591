// SPDX-License-Identifier: GPL-2.0
/* Threads, processes and recorders come and go. */
#include <perfmark.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/seccomp.h"
#include "harness/stream.h"
#include "harness/test.h"

static pthread_barrier_t together;

static void mark_tid(unsigned int number)
{
	REQUIRE(!perf_marker(gettid(), "tid"));
}

static void mark_tid_together(unsigned int number)
{
	mark_tid(number);
	pthread_barrier_wait(&together);
}

/* The recorder frees a ring's last chunk just after the ring. */
static void await_rings(unsigned int most)
{
	while (rings_claimed() > most || chunks_claimed() > most)
		usleep(20000);
}

static unsigned int count_own_tids(struct stream stream)
{
	unsigned int count = 0;

	entries_for_each(entry, stream)
		count += entry->value == entry->tid;
	return count;
}

SCENARIO(short_threads)
{
	for (int i = 0; i < 1000; i++)
		threads_run(4, mark_tid);
	pthread_barrier_init(&together, NULL, 1000);
	threads_run(1000, mark_tid_together);
	REQUIRE(arenas_mapped(getpid()) == 1);
	await_rings(0);
}

TEST(thousands_of_threads_keep_their_ids_and_give_their_rings_back)
{
	EXPECT_EQ(5000, count_own_tids(markers_of("$SELF short_threads")));
}

static void child_marks(void)
{
	mark_tid(0);
}

SCENARIO(short_lives)
{
	const int execs = atoi(argument);

	for (int i = 0; i < 10; i++)
		child_join(child_start(child_marks));
	mark_tid(0);
	if (execs)
		execl(getenv("SELF"), "again", "short_lives", g_strdup_printf("%d", execs - 1),
		      NULL);
	await_rings(1);
	while (arenas_mapped(getppid()) > 1)
		usleep(20000);
}

TEST(rings_are_reclaimed_after_exit_and_exec)
{
	EXPECT_EQ(20 * 11, count_own_tids(markers_of("$SELF short_lives 19")));
}

SCENARIO(vforks)
{
	if (!vfork())
		_exit(perf_marker(0, "in the child") != -ECHILD);
	REQUIRE(wait(NULL) > 0);
	for (int i = 0; i < 4; i++) {
		mark_tid(0);
		usleep(200000);
	}
}

TEST(a_first_marker_in_a_child_of_vfork_costs_its_parent_nothing)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none -- $SELF vforks 2>&1"), "4 written, 1 lost");
}

SCENARIO(locks_memory)
{
	REQUIRE(!mlockall(MCL_FUTURE));
	mark_tid(0);
	REQUIRE(arena_resident() < 20 << 20);
}

TEST(locking_future_memory_does_not_fill_the_arena)
{
	EXPECT_EQ(1, markers_of("$SELF locks_memory").count);
}

/* libc runs no handler for this, and its idea of the tid goes stale. */
SCENARIO(clones)
{
	mark_tid(0);
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		_exit(perf_marker(gettid(), "tid"));
	REQUIRE(wait(NULL) > 0);
	mark_tid(0);
}

TEST(a_child_of_a_bare_clone_gets_a_ring_of_its_own)
{
	const struct stream stream = markers_of("$SELF clones");

	EXPECT_EQ(3, count_own_tids(stream));
	entries_for_each(entry, stream)
		EXPECT_EQ(entry->tid, entry->pid);
}

static pthread_key_t late_key;

static void mark_in_destructor(void *rounds)
{
	mark_tid(0);
	pthread_setspecific(late_key, (char *)rounds - 1);
}

static void arm_destructor(unsigned int number)
{
	mark_tid(number);
	pthread_setspecific(late_key, (void *)2);
}

SCENARIO(late_markers)
{
	REQUIRE(!pthread_key_create(&late_key, mark_in_destructor));
	threads_run(10, arm_destructor);
}

TEST(a_thread_can_mark_after_its_ring_has_been_released)
{
	EXPECT_EQ(30, count_own_tids(markers_of("$SELF late_markers")));
}

TEST(a_plugin_with_the_static_library_can_be_unloaded_before_its_thread_ends)
{
	EXPECT_EQ(2, markers_of("$APPS/host $APPS/plugin-static.so $APPS/plugin-static.so").count);
}

SCENARIO(killed)
{
	recorder_stop();
	for (int i = 0; i < 20000; i++)
		perf_marker(i, "before the end");
	shell_ok(
		"(while grep -qv ') Z' /proc/%d/stat; do sleep 0.01; done; kill -CONT %d) &>/dev/null &",
		getpid(), getppid());
	raise(SIGKILL);
}

TEST(a_program_that_is_killed_loses_nothing_even_if_nothing_had_been_read)
{
	const struct result result = shell("markrec -e none -- $SELF killed");

	EXPECT_STATUS(128 + SIGKILL, result);
	EXPECT_EQ(20000, stream_count(stream_read(), "mark", "before the end"));
}

static void flood(unsigned int number)
{
	for (int i = 0; i < 100000; i++)
		REQUIRE(!perf_marker(i, "with nobody to read it"));
}

SCENARIO(orphaned)
{
	const pid_t recorder = getppid();
	size_t resident;

	REQUIRE(!perf_marker(0, "attached"));
	REQUIRE(!kill(recorder, SIGKILL));
	while (getppid() == recorder)
		usleep(1000);
	resident = arena_resident();
	threads_run(50, flood);
	flood(0);
	REQUIRE(arena_resident() == resident);
	REQUIRE(!perf_marker_enabled() && !*perf_marker_listeners);
	REQUIRE(!system("rm -r $PERFMARK_RECORDER; echo survived >done"));
}

TEST(a_program_goes_quiet_at_once_when_its_recorder_is_killed)
{
	EXPECT_STREQ("survived\n",
		     shell_ok("markrec -e none -- $SELF orphaned; await done; cat done"));
}

SCENARIO(lingers)
{
	REQUIRE(perf_marker_enabled());
	flood(0);
	REQUIRE(!daemon(1, 0));
	while (perf_marker_enabled())
		usleep(1000);
	REQUIRE(!*perf_marker_listeners);
	while (arena_resident() > 2 * getpagesize())
		usleep(1000);
	REQUIRE(!system("echo $PERFMARK_RECORDER >done"));
}

TEST(when_the_recording_ends_programs_fall_silent_and_nothing_is_left)
{
	shell_ok("markrec -e none -- $SELF lingers; await done");
	EXPECT_NE(0, access(g_strchomp(shell_ok("cat done")), F_OK));
}

SCENARIO(no_system_calls)
{
	perf_marker(0, "first");
	seccomp_answer(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
	for (int i = 0; i < 10000; i++)
		perf_marker_printf("request %d of %.1f", i, 1e4);
	_exit(0);
}

TEST(after_its_first_a_threads_markers_make_no_system_call)
{
	EXPECT_EQ(10001, markers_of("$SELF no_system_calls").count);
}

TEST_HARNESS_MAIN
