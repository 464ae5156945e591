// SPDX-License-Identifier: GPL-2.0
/* rmmod is refused while anything uses the module, and otherwise leaves nothing behind. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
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

/* Each test releases what it held, so a successful unload shows that nothing else was in the way. */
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
	/* The child notifies its parent before it leaves the CPU. */
	usleep(200000);
	return pid;
}

/* Before Linux 6.2, a task's context keeps the PMU of its first event until the task next runs. */
TEST(tasks_that_slept_through_a_recording_outlive_the_module)
{
	const pid_t watched = stopped_child(), refused = stopped_child();
	const int other = faults_open(0);

	EXPECT_EQ(0, close(event_open(probe_attr(), watched, -1, -1, 0)));
	/* This open fails late, once the context has been made. */
	EXPECT_EQ(-EINVAL, event_open(probe_attr(), refused, -1, other, 0));
	ASSERT_EQ(0, unload());

	kill(watched, SIGCONT);
	kill(refused, SIGCONT);
	child_join(watched);
	child_join(refused);
	shell_ok("/run/busybox/insmod $PERFMARK_KO");
}

/*
 * A setuid exec drops a task's perf context. If that happens inside perf_event_open(), after the
 * module's event_init() and before the core looks the context up, Linux 6.1 makes a new context that
 * points to the module's PMU. Between those two steps the core sleeps for an RCU grace period, if no
 * task event has existed for a second.
 *
 * The opener and the child share a CPU at one SCHED_FIFO priority. So the child starts when the
 * opener sleeps, and the opener goes on when the child has stopped at the end of its exec.
 */
#define RACE_ATTEMPTS 10

static void share_cpu_without_preemption(void)
{
	cpu_hop(0);
	REQUIRE(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
}

/* The child execs on the cue, but only if event_init() has counted a listener. Else it exits. */
static pid_t child_that_execs_on(int cue)
{
	const pid_t pid = fork();
	const struct perfmark_listeners *listeners;
	char byte;

	REQUIRE(pid >= 0);
	if (pid)
		return pid;
	listeners = listeners_map();
	REQUIRE(!ptrace(PTRACE_TRACEME, 0, NULL, NULL) && !seteuid(65534));
	REQUIRE(read(cue, &byte, 1) == 1);
	_exit(listeners->count && execl("/run/busybox/true", "true", NULL));
}

static bool has_stopped_at_exec(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(WIFSTOPPED(status) || !status);
	return WIFSTOPPED(status);
}

/* An event hangs up if it was in the context that the exec dropped. This closes the event. */
static bool was_dropped(int event)
{
	const struct probe probe = probe_map(event);
	const bool has_hung_up = poll(&(struct pollfd){ .fd = event }, 1, 0);

	probe_close(probe);
	return has_hung_up;
}

static void child_release(pid_t child)
{
	REQUIRE(!ptrace(PTRACE_DETACH, child, NULL, NULL));
	child_join(child);
}

/* Without this, an event that has not hung up would prove nothing. */
static bool a_later_exec_drops_the_event(const int cue[2])
{
	const pid_t child = child_that_execs_on(cue[0]);
	const int event = event_open(probe_attr(), child, -1, -1, 0);
	bool dropped;

	REQUIRE(write(cue[1], "", 1) == 1 && has_stopped_at_exec(child));
	dropped = was_dropped(event);
	child_release(child);
	return dropped;
}

/* Returns the stopped child if its exec fell into the window, and 0 after a miss. */
static pid_t exec_during_open(const int cue[2], unsigned int idle_ms)
{
	const struct perf_event_attr attr = probe_attr();
	const pid_t child = child_that_execs_on(cue[0]);
	bool has_execed, is_late;
	int event;

	/* With a context in place, event_init() opens no event of its own, and so does not sleep. */
	REQUIRE(!close(faults_open(child)));
	usleep(idle_ms * 1000);
	REQUIRE(write(cue[1], "", 1) == 1);
	event = event_open(attr, child, -1, -1, 0);
	has_execed = has_stopped_at_exec(child);

	/* ESRCH: the core had looked up the old context, and found it dead when it came to install. */
	is_late = event == -ESRCH || was_dropped(event);
	if (has_execed && !is_late)
		return child;

	fprintf(stderr, "# missed: the child was %s, and the open gave %d\n",
		has_execed ? "late" : "early", event);
	if (has_execed)
		child_release(child);
	return 0;
}

TEST(a_task_that_loses_its_context_during_an_open_outlives_the_module)
{
	pid_t child = 0;
	int cue[2];

	ASSERT_EQ(0, pipe(cue));
	ASSERT_TRUE(a_later_exec_drops_the_event(cue));

	share_cpu_without_preemption();
	for (int attempt = 0; attempt < RACE_ATTEMPTS && !child; attempt++)
		child = exec_during_open(cue, 1300 + 500 * attempt);
	ASSERT_NE(0, child) TH_LOG("no exec fell into the window");
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));

	ASSERT_EQ(0, unload());
	child_release(child);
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
