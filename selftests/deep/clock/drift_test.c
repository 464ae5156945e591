// SPDX-License-Identifier: GPL-2.0
/* Ring markers' timestamps do not drift from CLOCK_MONOTONIC. */
#include "harness/brackets.h"
#include "harness/test.h"

TEST(throughout_a_minute)
{
	EXPECT_EQ(61 * PAIRS_A_SECOND, count_bracketed(markers_of("$SELF brackets 61"), 0));
}

TEST_HARNESS_MAIN
