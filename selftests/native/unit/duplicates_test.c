// SPDX-License-Identifier: GPL-2.0
/* Choosing between the two copies of an event that a thread may have after an attach. */
#include "record/perf/duplicates.h"
#include "harness/test.h"

static const char evsel, ring, other_ring;

static bool is_dropped(struct duplicates *duplicates, const void *on, uint32_t tid, uint64_t id)
{
	return duplicates_check(duplicates, &(struct record_key){ &evsel, on, tid, id });
}

TEST(the_first_copy_keeps_a_thread_on_a_ring_until_after_its_exit)
{
	struct duplicates *duplicates = duplicates_new();

	EXPECT_FALSE(is_dropped(duplicates, &ring, 7, 1));
	EXPECT_TRUE(is_dropped(duplicates, &ring, 7, 2));
	EXPECT_FALSE(is_dropped(duplicates, &ring, 8, 2));
	EXPECT_FALSE(is_dropped(duplicates, &other_ring, 7, 3));

	duplicates_see_exit(duplicates, 7);
	duplicates_end_pass(duplicates);
	EXPECT_TRUE(is_dropped(duplicates, &ring, 7, 2));
	duplicates_end_pass(duplicates);
	EXPECT_FALSE(is_dropped(duplicates, &ring, 7, 2));
	EXPECT_TRUE(is_dropped(duplicates, &ring, 8, 1));
}

static bool is_echo(struct duplicates *duplicates, uint64_t id, const char *raw)
{
	return duplicates_check_tracepoint(duplicates, (struct record_key){ &evsel, &ring, 7, id },
					   raw, strlen(raw));
}

TEST(a_tracepoint_is_dropped_only_as_another_copys_echo)
{
	struct duplicates *duplicates = duplicates_new();

	EXPECT_FALSE(is_echo(duplicates, 1, "wake a"));
	EXPECT_TRUE(is_echo(duplicates, 2, "wake a"));
	EXPECT_FALSE(is_echo(duplicates, 1, "wake a"));
	EXPECT_FALSE(is_echo(duplicates, 3, "wake b"));
}

TEST_HARNESS_MAIN
