// SPDX-License-Identifier: GPL-2.0
/* rmmod is refused while anything uses the module, and otherwise leaves nothing behind. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define TRACING "/sys/kernel/tracing"

static int unload(void)
{
	return syscall(SYS_delete_module, "perfmark", O_NONBLOCK) ? errno : 0;
}

FIXTURE(unload){};

FIXTURE_SETUP(unload)
{
}

/* Each test ends with nothing in use, so this also shows that its user was the only obstacle. */
FIXTURE_TEARDOWN(unload)
{
	const int fd = open(getenv("PERFMARK_KO"), O_RDONLY);

	for (int tries = 0; tries < 100 && unload() == EWOULDBLOCK; tries++)
		usleep(50000);
	EXPECT_NE(0, access(PERFMARK_DEVICE, F_OK));
	EXPECT_NE(0, access("/sys/bus/event_source/devices/perfmark", F_OK));
	EXPECT_NE(0, access(TRACING "/events/perfmark/marker/id", F_OK));
	EXPECT_EQ(0, syscall(SYS_finit_module, fd, "", 0));
}

TEST_F(unload, is_refused_for_an_open_device)
{
	const int fd = open(PERFMARK_DEVICE, O_RDONLY);

	EXPECT_EQ(EWOULDBLOCK, unload());
	close(fd);
}

TEST_F(unload, is_refused_for_a_mapping)
{
	void *page = (void *)listeners_map();

	EXPECT_EQ(EWOULDBLOCK, unload());
	munmap(page, getpagesize());
}

TEST_F(unload, is_refused_for_an_event)
{
	const struct probe probe = probe_self();

	EXPECT_EQ(EWOULDBLOCK, unload());
	probe_close(probe);
}

TEST_F(unload, is_refused_while_ftrace_records_the_tracepoint)
{
	shell_ok("echo 1 >" TRACING "/events/perfmark/marker/enable; $APPS/spinner 1\n"
		 "printf %%3840s longest >/dev/perfmark");
	EXPECT_EQ(EWOULDBLOCK, unload());
	shell_ok("echo 0 >" TRACING "/events/perfmark/marker/enable");
	EXPECT_EQ(4, count_of(shell_ok("cat " TRACING "/trace"), "marker: mark 0 b\n"));
	EXPECT_CONTAINS(shell_ok("cat " TRACING "/trace"), " longest\n");
}

static pid_t stopped_child(void)
{
	const pid_t pid = fork();

	if (!pid)
		_exit(raise(SIGSTOP));
	REQUIRE(waitpid(pid, NULL, WUNTRACED) == pid);
	/* It tells its parent before it leaves the CPU. */
	usleep(200000);
	return pid;
}

/* Before Linux 6.2, a task's context keeps the PMU of its first event until the task next runs. */
TEST(tasks_that_slept_through_a_recording_outlive_the_module)
{
	const pid_t watched = stopped_child(), refused = stopped_child();
	const int other = faults_open(0);

	EXPECT_EQ(0, close(event_open(probe_attr(), watched, -1, -1, 0)));
	/* This fails late, once the context has been made. */
	EXPECT_EQ(-EINVAL, event_open(probe_attr(), refused, -1, other, 0));
	ASSERT_EQ(0, unload());

	kill(watched, SIGCONT);
	kill(refused, SIGCONT);
	child_join(watched);
	child_join(refused);
	shell_ok("/run/busybox/insmod $PERFMARK_KO");
}

/* Its exec drops its perf context, as a setuid program's does, and leaves it stopped. */
static pid_t child_that_execs_after(int cue, unsigned int us)
{
	const pid_t pid = fork();
	char byte;

	if (pid)
		return pid;
	REQUIRE(!ptrace(PTRACE_TRACEME, 0, NULL, NULL) && !seteuid(65534));
	REQUIRE(read(cue, &byte, 1) == 1);
	usleep(us);
	_exit(execl("/run/busybox/true", "true", NULL));
}

TEST(so_do_tasks_that_lose_their_context_while_the_event_is_opened)
{
	pid_t children[3];

	for (int i = 0; i < ARRAY_SIZE(children); i++) {
		int cue[2];

		ASSERT_EQ(0, pipe(cue));
		children[i] = child_that_execs_after(cue[0], 500 + i * 2000);
		close(faults_open(children[i]));
		/* A second after the last event, the next open waits for a grace period half way. */
		usleep(1300000);
		EXPECT_EQ(1, write(cue[1], "", 1));
		EXPECT_EQ(0, close(event_open(probe_attr(), children[i], -1, -1, 0)));
		EXPECT_EQ(children[i], waitpid(children[i], NULL, 0));
	}
	ASSERT_EQ(0, unload());

	for (int i = 0; i < ARRAY_SIZE(children); i++) {
		EXPECT_EQ(0, ptrace(PTRACE_DETACH, children[i], NULL, NULL));
		child_join(children[i]);
	}
	shell_ok("/run/busybox/insmod $PERFMARK_KO");
}

TEST(a_member_of_a_markers_group_outlives_its_leader_and_the_module)
{
	const struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(clock),
		.config = PERF_COUNT_SW_TASK_CLOCK,
	};
	struct perf_event_attr markers = clock;
	int leader, member;
	uint64_t before;

	markers.type = probe_attr().type;
	markers.config = PERFMARK_EVENT_MARKER;
	leader = event_open(markers, 0, -1, -1, 0);
	member = event_open(clock, 0, -1, leader, 0);
	EXPECT_EQ(0, close(leader));
	ASSERT_EQ(0, unload());

	before = event_count(member);
	usleep(10000);
	cpu_burn(5);
	EXPECT_LT(before, event_count(member));
	EXPECT_EQ(0, close(member));
	shell_ok("/run/busybox/insmod $PERFMARK_KO");
}

TEST(without_the_module_markrec_uses_rings_or_says_how_to_load_it)
{
	struct result result, automatic;

	ASSERT_EQ(0, unload());
	result = shell("markrec --transport=kernel -- touch started");
	automatic = shell("markrec -e none -- $APPS/spinner 1");
	shell_ok("/run/busybox/insmod $PERFMARK_KO");
	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "module is not loaded\ntry: sudo insmod perfmark.ko");
	EXPECT_CONTAINS(automatic.err, "module is not loaded: using the ring transport\n");
	EXPECT_EQ(8, stream_read().count);
	EXPECT_STREQ("perf.data\n", shell_ok("ls"));
}

TEST_HARNESS_MAIN
