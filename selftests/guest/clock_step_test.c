// SPDX-License-Identifier: GPL-2.0
/* The wall clock is set during a recording. */
#include <perfmark.h>

#include "harness/csv.h"
#include "harness/require.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define HOUR 3600

static void step_clock(time_t seconds)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	now.tv_sec += seconds;
	REQUIRE(!clock_settime(CLOCK_REALTIME, &now));
}

SCENARIO(step)
{
	perf_marker_begin("request", 1);
	perf_marker_end("request");
	step_clock(HOUR);
}

TEST(a_file_with_a_step_has_no_wall_clock_times)
{
	const char *messages = shell_ok("markrec -e none -- $SELF step 2>&1");

	step_clock(-HOUR);
	EXPECT_CONTAINS(messages, "perf.data has no wall-clock times");
	EXPECT_STREQ("",
		     instance_text(instances_of("perf.data", "request")->pdata[0], "wall_time"));
}

TEST_HARNESS_MAIN
