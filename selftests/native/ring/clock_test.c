// SPDX-License-Identifier: GPL-2.0
/* A ring marker's time is CLOCK_MONOTONIC's, to within a microsecond. */
#include "harness/brackets.h"
#include "harness/test.h"

#define AHEAD "unshare --time --monotonic 5000 --fork "

TEST(with_the_program_or_the_recorder_in_a_time_namespace)
{
	EXPECT_EQ(PAIRS_A_SECOND,
		  count_bracketed(markers_of(AHEAD "$SELF brackets 1"), 5000000000000));
	shell_ok(AHEAD "markrec -e none -- $SELF brackets 1");
	EXPECT_EQ(PAIRS_A_SECOND, count_bracketed(stream_read(), 5000000000000));
}

TEST(where_the_kernel_does_not_trust_the_counter)
{
	shell_ok("mkdir -p devices/system/{cpu,clocksource/clocksource0}; cd devices/system\n"
		 "cat /sys/devices/system/cpu/online >cpu/online\n"
		 "echo hpet >clocksource/clocksource0/current_clocksource");
	setenv("SYSFS_PATH", ".", 1);
	EXPECT_EQ(PAIRS_A_SECOND, count_bracketed(markers_of("$SELF brackets 1"), 0));
	EXPECT_EQ(PAIRS_A_SECOND,
		  count_bracketed(markers_of(AHEAD "$SELF brackets 1"), 5000000000000));
}

TEST_HARNESS_MAIN
