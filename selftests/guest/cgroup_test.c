// SPDX-License-Identifier: GPL-2.0
/* Events that watch a cgroup. */
#include <fcntl.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/shell.h"
#include "harness/test.h"

#define CGROUPS "/sys/fs/cgroup/"

static struct probe watch(const char *path, int cpu)
{
	return probe_map(
		event_open(probe_attr(), open(path, O_RDONLY), cpu, -1, PERF_FLAG_PID_CGROUP));
}

static void mark_in(const char *cgroup, unsigned int times)
{
	shell_ok("echo %d >" CGROUPS "%s/cgroup.procs", getpid(), cgroup);
	mark(1, times);
}

TEST(each_sees_its_own_tasks_and_its_descendants)
{
	const int cpu = cpu_hop(0);
	struct probe left, right;

	shell_ok("mkdir -p " CGROUPS "{left/below,right}");
	left = watch(CGROUPS "left", cpu);
	right = watch(CGROUPS "right", cpu);
	mark_in("left", 1);
	mark_in("left/below", 10);
	mark_in("right", 100);
	mark_in("", 1000);

	EXPECT_EQ(11, event_count(left.fd));
	EXPECT_EQ(11, probe_drain(left, 1));
	EXPECT_EQ(100, probe_drain(right, 1));
}

TEST_HARNESS_MAIN
