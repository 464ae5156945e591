// SPDX-License-Identifier: GPL-2.0
/* On the arm64 guest, whose emulated PMU counts and interrupts. */
#include "support/ordering.h"
#include "support/stream.h"
#include "support/test.h"

TEST(pages_are_16_kib)
{
	EXPECT_EQ(16384, getpagesize());
}

TEST(the_default_is_cycles_and_they_fall_between_the_right_markers)
{
	EXPECT_LACKS(shell_ok("markrec -- $APPS/spinner 30 2>&1"), "cpu-clock");
	EXPECT_ORDERED(ordering_by_markrec("cycles"), 240);
	EXPECT_ORDERED(ordering_by_perf("cycles"), 240);
}

TEST(so_they_do_over_rings)
{
	shell_ok("markrec --transport=ring -- $APPS/spinner 30");
	EXPECT_ORDERED(ordering_by_markrec("cycles"), 240);
	EXPECT_ORDERED(ordering_by_perf("cycles"), 240);
}

TEST(generic_raw_and_pmu_spellings_sample_the_same_event)
{
	/* Event 0x11 is CPU_CYCLES. The guest's clock runs at 1 GHz, and the threads spin for 60 ms. */
	static const char *const events[] = {
		"cycles:u",
		"r11:u",
		"armv8_pmuv3/event=0x11/u",
		"armv8_pmuv3/cpu_cycles/u",
	};

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		shell_ok("markrec -c 500000 -e %s -- $APPS/spinner 5", events[i]);
		EXPECT_LT(60, stream_count(stream_read(), events[i], "spin_"));
		EXPECT_GT(240, stream_count(stream_read(), events[i], "spin_"));
	}
}

TEST(cycles_work_unprivileged)
{
	shell_ok(AS_NOBODY "markrec -- $APPS/spinner 5");
	EXPECT_LT(20, stream_count(stream_read(), "cycles:u", "spin_"));
}

TEST_HARNESS_MAIN
