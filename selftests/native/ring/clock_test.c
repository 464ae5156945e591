// SPDX-License-Identifier: GPL-2.0
/* A ring marker's time is CLOCK_MONOTONIC's, to within a microsecond. */
#include <perfmark.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define TOLERANCE_NS 1000
#define PAIRS_A_SECOND 20

/* Each marker's value is the time just before it, and the next one's the time just after. */
SCENARIO(brackets)
{
	for (int i = 0; i < atoi(argument) * PAIRS_A_SECOND; i++) {
		const uint64_t before = monotonic_ns();

		perf_marker(before, "before");
		perf_marker(monotonic_ns(), "after");
		perf_marker_span("span", 0, before, before);
		cpu_hop(i);
		usleep(1000000 / PAIRS_A_SECOND);
	}
}

/* The program's clock is that far ahead of perf's. */
static unsigned int count_bracketed(struct stream stream, uint64_t ahead)
{
	unsigned int count = 0;

	for (const struct entry *entry = stream.entries; entry < stream.entries + stream.count;
	     entry += 3) {
		const uint64_t before = entry[0].value - ahead, after = entry[1].value - ahead;
		char *start = g_strdup_printf("start=%lu.%09lu ", before / 1000000000,
					      before % 1000000000);

		if (entry->time + TOLERANCE_NS >= before && entry->time <= after + TOLERANCE_NS &&
		    strstr(entry[2].text, start))
			count++;
		else
			fprintf(stderr, "# %lu is not in %lu..%lu, or: %s\n", entry->time, before,
				after, entry[2].text);
	}
	return count;
}

TEST(throughout_a_minute)
{
	EXPECT_EQ(61 * PAIRS_A_SECOND, count_bracketed(markers_of("$SELF brackets 61"), 0));
}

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
