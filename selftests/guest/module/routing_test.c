// SPDX-License-Identifier: GPL-2.0
/* A marker reaches the events that watch its task or its CPU, and no other. */
#include <sched.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/test.h"

static void mark_on_two_cpus(uint64_t value)
{
	for (unsigned int turn = 0; turn < 10; turn++) {
		cpu_hop(turn);
		mark(value, 10);
	}
}

static void child_marks(void)
{
	mark_on_two_cpus(2);
}

static void thread_marks(unsigned int number)
{
	mark_on_two_cpus(3);
}

static void family_marks(void)
{
	mark_on_two_cpus(1);
	child_join(child_start(child_marks));
	threads_run(3, thread_marks);
}

TEST(a_task_event_follows_its_task_and_sees_no_relative)
{
	const struct probe probe = probe_self();

	family_marks();
	EXPECT_EQ(100, event_count(probe.fd));
	EXPECT_EQ(100, probe_drain(probe, 1));
}

TEST(an_inherited_event_counts_threads_and_children)
{
	struct perf_event_attr attr = probe_attr();
	int fd;

	attr.inherit = 1;
	attr.sample_period = 0;
	fd = event_open(attr, 0, -1, -1, 0);
	family_marks();
	EXPECT_EQ(500, event_count(fd));
}

TEST(an_inherited_event_samples_each_marker_once_even_by_frequency)
{
	struct perf_event_attr attr = probe_attr();
	unsigned int counts[4] = {};
	struct probe_sample sample;
	const int cpu = cpu_hop(0);
	struct probe probe;

	ASSERT_NE(cpu, cpu_hop(1)) TH_LOG("the tests need two CPUs");
	attr.inherit = 1;
	attr.freq = 1;
	attr.sample_freq = 10;
	probe = probe_map(event_open(attr, 0, cpu, -1, 0));
	family_marks();
	while (probe_next(probe, &sample)) {
		ASSERT_EQ(cpu, sample.cpu);
		ASSERT_EQ(sample.record.value != 2, sample.pid == getpid());
		counts[sample.record.value]++;
	}
	EXPECT_LT(0, counts[1]);
	EXPECT_GT(100, counts[1]);
	EXPECT_EQ(counts[1], counts[2]);
	EXPECT_EQ(3 * counts[1], counts[3]);
}

static void child_marks_in_place(void)
{
	mark(7, 5);
}

TEST(a_cpu_event_sees_every_task_there_and_nothing_elsewhere)
{
	const struct probe probe = probe_map(event_open(probe_attr(), -1, cpu_hop(0), -1, 0));

	mark(7, 3);
	child_join(child_start(child_marks_in_place));
	cpu_hop(1);
	mark(7, 100);
	EXPECT_EQ(8, probe_drain(probe, 7));
}

TEST(several_events_each_get_every_marker_and_can_leave_in_any_order)
{
	const struct probe on_cpu = probe_map(event_open(probe_attr(), -1, cpu_hop(0), -1, 0));
	const struct probe first = probe_self(), second = probe_self(), third = probe_self();

	mark(1, 10);
	EXPECT_EQ(10, probe_drain(second, 1));
	probe_close(second);
	mark(1, 5);
	EXPECT_EQ(15, probe_drain(first, 1));
	probe_close(first);
	mark(1, 1);
	EXPECT_EQ(16, probe_drain(third, 1));
	EXPECT_EQ(16, probe_drain(on_cpu, 1));
}

static void record_self_beside_others(unsigned int number)
{
	const struct probe probe = probe_self();

	cpu_hop(0);
	for (int i = 0; i < 200; i++) {
		mark(number, 1);
		sched_yield();
	}
	REQUIRE(event_count(probe.fd) == 200);
	REQUIRE(probe_drain(probe, number) == 200);
}

TEST(recordings_that_share_a_cpu_see_only_their_own_task)
{
	const struct probe all = probe_map(event_open(probe_attr(), -1, cpu_hop(0), -1, 0));

	device();
	threads_run(4, record_self_beside_others);
	EXPECT_EQ(800, event_count(all.fd));
}

TEST_HARNESS_MAIN
