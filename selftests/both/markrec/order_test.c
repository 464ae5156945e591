// SPDX-License-Identifier: GPL-2.0
/* Markers and samples interleave truly, across threads and CPUs. */
#include "harness/ordering.h"
#include "harness/shell.h"
#include "harness/test.h"

TEST(no_sample_follows_the_other_functions_marker)
{
	shell_ok("markrec -e cpu-clock -- $APPS/spinner 60");
	EXPECT_ORDERED(ordering_by_markrec("cpu-clock"), 480);
	EXPECT_ORDERED(ordering_by_perf("cpu-clock"), 480);
}

TEST_HARNESS_MAIN
