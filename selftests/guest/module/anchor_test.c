// SPDX-License-Identifier: GPL-2.0
/* The anchor and the key, which pair a group of counters with its marker events. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "harness/probe.h"
#include "harness/test.h"

TEST(counts_go_only_to_the_same_key_and_only_while_they_count)
{
	const uint64_t both = PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS;
	const int key = open(PERFMARK_DEVICE, O_RDONLY),
		  other_key = open(PERFMARK_DEVICE, O_RDONLY);
	const struct probe own = probe_map(event_open(probe_keyed(both, key), 0, -1, -1, 0));
	const struct probe other =
		probe_map(event_open(probe_keyed(both, other_key), 0, -1, -1, 0));
	const struct probe plain = probe_self();
	const struct perfmark_counters none = {};
	const int leader = faults_open(0);
	struct perfmark_counters counters;
	struct probe_sample sample;

	ASSERT_LE(0, event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, key), 0, -1, leader, 0));
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	mark(7, 1);
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	mark(7, 1);

	counters = probe_next_counters(own);
	EXPECT_EQ(1, counters.count);
	EXPECT_NE(0, counters.group);
	EXPECT_EQ(0, counters.missed_ns);
	counters = probe_next_counters(own);
	EXPECT_EQ(0, memcmp(&none, &counters, sizeof(none)));
	counters = probe_next_counters(other);
	EXPECT_EQ(0, memcmp(&none, &counters, sizeof(none)));
	ASSERT_TRUE(probe_next(plain, &sample));
	EXPECT_EQ(7, sample.record.value);
	EXPECT_STREQ("mark", sample.record.data);
}

static void start_group_with_anchor(int key)
{
	const int leader = faults_open(0);

	REQUIRE(event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, key), 0, -1, leader, 0) >= 0);
	REQUIRE(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
}

/* Without the limit, a marker would keep interrupts off for O(events * anchors). */
TEST(a_marker_looks_at_the_first_64_anchors_only)
{
	struct probe probes[PERFMARK_ANCHORS_MAX + 1];
	unsigned int counted = 0;

	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		const int key = open(PERFMARK_DEVICE, O_RDONLY);
		const uint64_t both = PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS;

		start_group_with_anchor(key);
		probes[i] = probe_map(event_open(probe_keyed(both, key), 0, -1, -1, 0));
	}
	mark(7, 1);
	for (int i = 0; i < ARRAY_SIZE(probes); i++)
		counted += probe_next_counters(probes[i]).count;
	EXPECT_EQ(64, counted);
}

TEST(a_group_of_many_gives_its_first_eight)
{
	const uint64_t both = PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS;
	const struct probe probe = probe_map(event_open(probe_keyed(both, device()), 0, -1, -1, 0));
	struct perf_event_attr faults = probe_keyed(PERF_COUNT_SW_PAGE_FAULTS, 0);
	const int leader = faults_open(0);

	faults.type = PERF_TYPE_SOFTWARE;
	ASSERT_LE(0, event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, device()), 0, -1, leader, 0));
	for (int i = 0; i < 20; i++)
		ASSERT_LE(0, event_open(faults, 0, -1, leader, 0));
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	mark(7, 1);
	EXPECT_EQ(8, probe_next_counters(probe).count);
}

TEST(a_bad_key_or_anchor_is_refused)
{
	const int leader = faults_open(0);

	EXPECT_EQ(-EBADF,
		  event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, leader), 0, -1, leader, 0));
	EXPECT_EQ(-EBADF, event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, 999), 0, -1, leader, 0));
	EXPECT_EQ(-EINVAL,
		  event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, device()), 0, -1, -1, 0));
}

TEST_HARNESS_MAIN
