// SPDX-License-Identifier: GPL-2.0
/* A launched program keeps its markers through what daemons and their launchers do. */
#include <perfmark.h>
#include <signal.h>
#include <sys/stat.h>

#include "harness/scenario.h"
#include "harness/seccomp.h"
#include "harness/stream.h"
#include "harness/test.h"

#define NOBODY 65534
#define TICKS 1000

/* A copy that any user may run, wherever the build is. Four threads emit 8 markers. */
#define COPY "cp $APPS/spinner-static app; chmod a+rx . app"

static void tick(unsigned int number)
{
	for (int i = 0; i < TICKS; i++)
		REQUIRE(!perf_marker(getpid(), "tick"));
}

static void work_in_jail(void)
{
	REQUIRE(!close_range(0, ~0U, 0) && !clearenv());
	REQUIRE(!chroot("jail") && !chdir("/") && !setgid(NOBODY) && !setuid(NOBODY));
	tick(0);
	threads_run(2, tick);
}

SCENARIO(preforks)
{
	pid_t workers[4];

	REQUIRE(!mkdir("jail", 0755));
	for (int i = 0; i < 4; i++)
		workers[i] = child_start(work_in_jail);
	for (int i = 0; i < 4; i++)
		child_join(workers[i]);
}

TEST(workers_mark_without_privileges_descriptors_environment_or_root_directory)
{
	const struct stream stream = markers_of("$SELF preforks");

	EXPECT_EQ(4 * 3 * TICKS, stream.count);
	entries_for_each(entry, stream)
		ASSERT_EQ(entry->value, entry->pid);
}

TEST(a_short_program_is_found_behind_any_launcher)
{
	static const char *const launchers[] = {
		"env -i ./app 1",
		AS_NOBODY "./app 1",
		"sh -c 'env -i sh -c \"" AS_NOBODY "./app 1; :\"; :'",
		"su -s /bin/sh nobody -c './app 1'",
		"sh -c 'su --login -s /bin/sh nobody -c \"$PWD/app 1\"'",
	};

	shell_ok(COPY);
	for (int i = 0; i < ARRAY_SIZE(launchers); i++)
		EXPECT_EQ(8, markers_of(launchers[i]).count);
}

TEST(the_nearest_recorder_gets_the_markers_of_a_cleared_environment)
{
	shell_ok("markrec -e none -o outer.data -- markrec -e none -- env -i $APPS/spinner 1");
	EXPECT_EQ(8, stream_read().count);
	EXPECT_STREQ("", shell_ok("markrec script -i outer.data"));
}

SCENARIO(confines_itself)
{
	seccomp_allow_only(SYS_gettid, SYS_exit_group);
	for (int i = 0; i < 10000; i++)
		if (perf_marker(i, "confined") || perf_marker_printf("%d %.1f %s", i, 0.5, "too"))
			_exit(1);
	_exit(0);
}

TEST(a_first_marker_makes_no_system_call_but_gettid)
{
	EXPECT_EQ(20000, markers_of("$SELF confines_itself").count);
}

SCENARIO(confines_command)
{
	seccomp_answer(SYS_socket, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	seccomp_answer(SYS_memfd_create, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	execl(getenv("SELF"), "again", "ticks_until_heard", NULL);
}

/* It waits for the offer at load, but a busy machine can delay that for longer. */
SCENARIO(ticks_until_heard)
{
	int missed = 0;

	for (; perf_marker(0, "heard"); missed++)
		usleep(1000);
	tick(0);
	printf("%d", missed);
}

TEST(under_an_inherited_filter_a_program_is_served_by_an_offer)
{
	const struct result result = shell("markrec -e none -- $SELF confines_command");

	EXPECT_STATUS(0, result);
	EXPECT_EQ(TICKS + 1, summary_parse(result.err).written);
	EXPECT_EQ(atoi(result.out), summary_parse(result.err).lost);
}

#define HIDDEN "unshare --mount sh -c 'mount -t tmpfs none /dev/shm; exec \"$@\"' sh "

static void expect_named(struct __test_metadata *_metadata, const char *messages, const char *name)
{
	const char *sentence = g_strdup_printf("markers of %s (pid ", name);

	EXPECT_CONTAINS(messages, sentence);
	EXPECT_CONTAINS(messages, "an unknown number lost");
	EXPECT_LACKS(messages, " emitted");
	EXPECT_CONTAINS(shell("markrec script").err, sentence);
	EXPECT_CONTAINS(g_strdelimit(shell_ok("markrec report 2>&1"), "\n", ' '), sentence);
	EXPECT_CONTAINS(shell_ok("perf report --header-only"), g_strdup_printf("name=%s", name));
}

TEST(a_program_that_could_not_be_reached_in_time_is_named_in_the_summary_and_the_file)
{
	const char *command = "sh -c \"$APPS/spinner 1; \\\"\\$@\\\"\" sh " HIDDEN "./app 1";

	shell_ok(COPY);
	expect_named(_metadata, shell_ok("markrec -e none -- %s 2>&1", command), "app");
	expect_named(_metadata, shell_ok("markrec -e none -o - -- %s 2>&1 >perf.data", command),
		     "app");
}

SCENARIO(marks_until_heard)
{
	while (!perf_marker_enabled())
		usleep(1000);
	tick(0);
}

TEST(behind_a_private_dev_shm_a_lasting_program_is_attached_to)
{
	const char *messages =
		shell_ok("markrec -e none -- " HIDDEN "$SELF marks_until_heard 2>&1");

	EXPECT_CONTAINS(messages, "markers: 1000 written");
	EXPECT_EQ(TICKS, count_of(shell_ok("markrec script"), " tick\n"));
}

#define EXPECT_NAMED(messages, name, reason)             \
	do {                                             \
		expect_named(_metadata, messages, name); \
		EXPECT_CONTAINS(messages, reason);       \
	} while (0)

/* The working directory may be mounted nosuid, and a tmpfs of the test's own is not. */
TEST(so_is_one_that_perf_leaves_at_a_setuid_exec)
{
	const char *messages =
		shell_ok(COPY "; mkdir bin; unshare --mount sh -ec 'mount -t tmpfs none bin\n"
			      "install -m 4755 app bin/gains; markrec -e none -- " AS_NOBODY
			      "bin/gains 1' 2>&1");

	EXPECT_NAMED(messages, "gains", "when a program gains privileges");
}

/* markrec is stopped until the program has gone, and its root directory with it. */
TEST(so_is_one_whose_file_is_out_of_reach)
{
	const char *messages = shell_ok(
		COPY
		"; markrec -e none -- sh -c 'kill -STOP $PPID; $(PATH=$PATH:/usr/sbin; command -v chroot) . /app 1\n"
		"kill -CONT $PPID' 2>&1");

	EXPECT_NAMED(messages, "app", "could see whether it has libperfmark");
}

static void tick_once(void)
{
	prctl(PR_SET_NAME, "early");
	perf_marker(0, "tick");
}

static void tick_when_heard(void)
{
	scenario_marks_until_heard(NULL);
}

/* The parent emits nothing, so only its child can show the loss. markrec is stopped meanwhile. */
SCENARIO(forks_early)
{
	child_join(child_start(tick_once));
	REQUIRE(!kill(getppid(), SIGCONT));
	while (!perf_marker_enabled())
		usleep(1000);
}

TEST(so_is_a_child_that_came_and_went_before_its_parent_had_rings)
{
	const char *messages =
		shell_ok("markrec -e none -- sh -c 'kill -STOP $PPID; exec \"$@\"' sh " HIDDEN
			 "$SELF forks_early 2>&1");

	EXPECT_NAMED(messages, "early", "forked from a process that had no rings yet");
}

/* Its file is not in markrec's view, but is in that of the shell. */
TEST(a_containers_short_program_without_the_library_is_not_named)
{
	const char *messages =
		shell_ok("mkdir bin; mkfifo ctl ack; markrec -e none --control fifo:ctl,ack -- \\\n"
			 "unshare --mount sh -ec 'mount -t tmpfs none bin; cp /bin/true bin\n"
			 "kill -STOP $PPID; bin/true; kill -CONT $PPID\n"
			 "for i in 1 2; do echo ping >ctl; read word <ack; done' 2>&1");

	EXPECT_CONTAINS(messages, " written, 0 lost");
}

static void leave_a_daemon(void)
{
	child_start(tick_when_heard);
}

SCENARIO(forks_twice)
{
	child_join(child_start(leave_a_daemon));
}

TEST(a_daemon_is_attached_to_though_the_processes_before_it_have_gone)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none --wait-all -- " HIDDEN "$SELF forks_twice 2>&1"),
			"markers: 1000 written");
}

TEST(only_the_first_processes_are_named_and_the_rest_are_counted)
{
	const char *messages = shell_ok(COPY "; markrec -e none -- " HIDDEN
					     "sh -c 'for i in $(seq 25); do ./app 1; done' 2>&1");

	EXPECT_EQ(20, count_of(messages, "markers of app (pid"));
	EXPECT_CONTAINS(messages, "markers of 5 more processes");
	EXPECT_CONTAINS(shell("markrec script").err, "markers of 5 more processes");
}

TEST_HARNESS_MAIN
