// SPDX-License-Identifier: GPL-2.0
/* The steal time gauge, on a stand-in for /proc/stat. */
#include "base/clock.h"
#include "record/gauges/steal.h"
#include "harness/shell.h"
#include "harness/test.h"

static struct rise last;

static void report(void *count, const struct rise *rise)
{
	++*(int *)count;
	last = *rise;
}

static void set_ticks(int ticks)
{
	shell_ok("printf '%%s 1 2 3 4 5 6 7 %%d 9 10\\n' 'cpu ' %d cpu0 0 cpu2 %d intr 1 >stat",
		 ticks, ticks);
}

TEST(a_machine_without_steal_time_is_not_polled)
{
	set_ticks(0);
	EXPECT_EQ(NULL, steal_new("stat", report, NULL));
}

TEST(a_rise_is_reported_unless_it_is_one_tick_alone)
{
	struct steal *steal;
	uint64_t now;
	int count = 0;

	set_ticks(5);
	steal = steal_new("stat", report, &count);
	now = clock_perf_now() + NSEC_PER_SEC;
	set_ticks(6);
	steal_update(steal, now, false);
	EXPECT_EQ(0, count);
	EXPECT_EQ(0, steal_deadline(steal));

	set_ticks(9);
	steal_update(steal, now + NSEC_PER_SEC, false);
	EXPECT_EQ(1, count);
	EXPECT_EQ(30 * NSEC_PER_MSEC, last.ns);
	EXPECT_EQ(now, last.since);
	EXPECT_EQ(2, last.cpu);

	steal_update(steal, steal_deadline(steal), false);
	EXPECT_EQ(1, count);
	set_ticks(10);
	steal_update(steal, steal_deadline(steal), false);
	EXPECT_EQ(2, count);
	EXPECT_EQ(now + NSEC_PER_SEC + 10 * NSEC_PER_MSEC, last.since);
	steal_free(steal);
}

TEST_HARNESS_MAIN
