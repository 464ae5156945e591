// SPDX-License-Identifier: GPL-2.0
/* How libperfmark uses the module. */
#include <fcntl.h>
#include <perfmark.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/seccomp.h"
#include "harness/shell.h"
#include "harness/test.h"

TEST(a_running_program_wakes_for_a_listener_and_falls_silent_again)
{
	struct probe probe;

	ASSERT_FALSE(perf_marker_enabled()) TH_LOG("another recording is running");
	EXPECT_EQ(0, perf_marker_context(9));

	probe = probe_self();
	EXPECT_TRUE(perf_marker_enabled());
	EXPECT_EQ(9, perf_marker_context(4));
	EXPECT_EQ(1, probe_drain(probe, 4));
	probe_close(probe);
	EXPECT_FALSE(perf_marker_enabled());
}

static void mark_without_system_calls(void)
{
	perf_marker(0, "sets things up");
	REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	perf_marker(0, "inline");
	(perf_marker_printf)("%s", "through the symbol");
	syscall(SYS_exit, 0);
}

TEST(without_a_listener_there_is_no_system_call)
{
	child_join(child_start(mark_without_system_calls));
}

TEST(without_a_descriptor_to_spare_a_call_fails_and_later_recovers)
{
	struct rlimit normal, none;
	struct probe probe;

	perf_marker(0, "sets things up");
	ASSERT_EQ(0, close_range(3, ~0U, 0));
	probe = probe_self();
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &normal));
	none = (struct rlimit){ probe.fd + 1, normal.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	EXPECT_EQ(-EMFILE, perf_marker(1, "no descriptor"));

	none.rlim_cur++;
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	EXPECT_EQ(0, perf_marker(1, "one descriptor"));
	EXPECT_EQ(1, probe_drain(probe, 1));
}

static void mark_on_each_cpu(unsigned int number)
{
	for (int turn = 0; turn < 2; turn++) {
		cpu_hop(turn);
		REQUIRE(!perf_marker(1, "here"));
	}
}

static unsigned int devices_open(void)
{
	return count_of(shell_ok("ls -l /proc/%d/fd", getpid()), PERFMARK_DEVICE);
}

TEST(threads_use_an_open_file_for_each_cpu)
{
	const struct probe probe = probe_self();

	mark_on_each_cpu(0);
	EXPECT_EQ(1, devices_open());
	threads_run(4, mark_on_each_cpu);
	EXPECT_LE(2, devices_open());
	EXPECT_GE(3, devices_open());
	probe_close(probe);
}

TEST(after_a_chroot_threads_share_the_first)
{
	struct perf_event_attr attr = probe_attr();
	int counter;

	attr.inherit = 1;
	counter = event_open(attr, 0, -1, -1, 0);
	perf_marker(0, "sets things up");
	scratch_enter();
	ASSERT_EQ(0, chroot("."));
	threads_run(4, mark_on_each_cpu);
	EXPECT_EQ(9, event_count(counter));
}

TEST(a_refused_ioctl_leaks_no_descriptor)
{
	const struct probe probe = probe_self();
	const int next = fcntl(probe.fd, F_DUPFD, 48);

	close(next);
	seccomp_answer(SYS_ioctl, SECCOMP_RET_ERRNO | EBADF, SECCOMP_RET_ALLOW);
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(-EBADF, perf_marker(1, "refused"));
	EXPECT_EQ(next, fcntl(probe.fd, F_DUPFD, 48));
}

TEST_HARNESS_MAIN
