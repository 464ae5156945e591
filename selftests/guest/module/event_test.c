// SPDX-License-Identifier: GPL-2.0
/* The event's attributes. */
#include <sys/ioctl.h>

#include "harness/probe.h"
#include "harness/test.h"

FIXTURE(rate){};

FIXTURE_VARIANT(rate)
{
	bool is_frequency;
	uint64_t value;
};

FIXTURE_VARIANT_ADD(rate, period_1){ false, 1 };
FIXTURE_VARIANT_ADD(rate, period_1000){ false, 1000 };
FIXTURE_VARIANT_ADD(rate, frequency_1){ true, 1 };
FIXTURE_VARIANT_ADD(rate, frequency_1000){ true, 1000 };

FIXTURE_SETUP(rate)
{
}

FIXTURE_TEARDOWN(rate)
{
}

TEST_F(rate, each_marker_appears_exactly_once)
{
	struct perf_event_attr attr = probe_attr();
	struct probe_sample sample;
	struct probe probe;

	attr.freq = variant->is_frequency;
	attr.sample_period = variant->value;
	probe = probe_map(event_open(attr, 0, -1, -1, 0));
	for (unsigned int i = 0; i < 5000; i++) {
		mark(i, 1);
		/* Bursts and pauses make the core adjust a frequency both ways. */
		if (i % 1000 == 0)
			usleep(20000);
	}

	for (unsigned int i = 0; i < 5000; i++) {
		ASSERT_TRUE(probe_next(probe, &sample));
		ASSERT_EQ(i, sample.record.value);
		ASSERT_EQ(1, sample.period);
	}
	EXPECT_FALSE(probe_next(probe, &sample));
	EXPECT_EQ(5000, event_count(probe.fd));
}

TEST(the_period_cannot_be_changed)
{
	const struct probe probe = probe_self();

	EXPECT_EQ(-1, ioctl(probe.fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){ 10 }));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(0, ioctl(probe.fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){ 1 }));
	mark(1, 25);
	EXPECT_EQ(25, probe_drain(probe, 1));
}

TEST(a_counting_event_counts_and_takes_no_sample)
{
	struct perf_event_attr attr = probe_attr();
	struct probe probe;

	attr.sample_period = 0;
	probe = probe_map(event_open(attr, 0, -1, -1, 0));
	mark(1, 17);
	EXPECT_EQ(17, event_count(probe.fd));
	EXPECT_EQ(0, probe_drain(probe, 1));
}

TEST(a_disabled_event_sees_nothing)
{
	const struct probe probe = probe_self();

	mark(1, 2);
	ASSERT_EQ(0, ioctl(probe.fd, PERF_EVENT_IOC_DISABLE, 0));
	mark(1, 50);
	ASSERT_EQ(0, ioctl(probe.fd, PERF_EVENT_IOC_ENABLE, 0));
	mark(1, 3);
	EXPECT_EQ(5, event_count(probe.fd));
	EXPECT_EQ(5, probe_drain(probe, 1));
}

TEST(the_event_can_join_a_group)
{
	struct perf_event_attr attr = probe_attr(), clock = attr;
	int leader, member;

	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_TASK_CLOCK;
	clock.sample_period = 0;
	clock.disabled = 1;
	leader = event_open(clock, 0, -1, -1, 0);
	member = event_open(attr, 0, -1, leader, 0);
	mark(1, 50);
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	mark(1, 4);
	EXPECT_EQ(4, event_count(member));
}

TEST(samples_and_losses_add_up_to_the_count)
{
	struct perf_event_attr attr = probe_attr();
	uint64_t values[2];
	struct probe probe;

	attr.read_format = PERF_FORMAT_LOST;
	probe = probe_map(event_open(attr, 0, -1, -1, 0));
	mark(1, 20000);
	ASSERT_EQ(sizeof(values), read(probe.fd, values, sizeof(values)));
	EXPECT_EQ(20000, values[0]);
	EXPECT_LT(0, values[1]);
	EXPECT_EQ(20000 - values[1], probe_drain(probe, 1));
}

#define EXPECT_OPEN_FAILS(err, changes)                            \
	do {                                                       \
		struct perf_event_attr attr = probe_attr();        \
		changes;                                           \
		EXPECT_EQ(-(err), event_open(attr, 0, -1, -1, 0)); \
	} while (0)

TEST(attributes_that_make_no_sense_are_refused)
{
	EXPECT_OPEN_FAILS(EINVAL, attr.config = 0);
	EXPECT_OPEN_FAILS(EINVAL, attr.config |= 1ULL << 40);
	EXPECT_OPEN_FAILS(EINVAL, attr.config1 = 1);
	EXPECT_OPEN_FAILS(EINVAL, attr.config2 = 1);
	EXPECT_OPEN_FAILS(EINVAL, attr.exclude_user = 1);
	EXPECT_OPEN_FAILS(EINVAL, (attr.sigtrap = 1, attr.remove_on_exec = 1));
	EXPECT_OPEN_FAILS(EOPNOTSUPP, (attr.sample_type |= PERF_SAMPLE_BRANCH_STACK,
				       attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY));
}

TEST_HARNESS_MAIN
