// SPDX-License-Identifier: GPL-2.0
/* -e, -F, -c and -g, as stock perf sees them in the file. */
#include <perfmark.h>
#include <sys/mman.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

TEST(the_default_is_999_hz_of_cycles_or_says_why_not)
{
	const char *messages = shell_ok("markrec -- true 2>&1");
	const bool has_cycles =
		!shell("perf stat -e cycles true 2>&1 | grep 'not supported'").out[0];
	const char *events = perf_read("evlist -F");

	EXPECT_EQ(!has_cycles, strstr(messages, "no hardware PMU") != NULL);
	EXPECT_TRUE(g_str_has_prefix(events, has_cycles ? "cycles: sample_freq=999\n" :
							  "cpu-clock: sample_freq=999\n"))
	TH_LOG("%s", events);
}

TEST(none_records_markers_alone)
{
	shell_ok("markrec -e none -- $APPS/spinner 3");
	EXPECT_TRUE(g_str_has_prefix(perf_read("evlist"), "perfmark:marker\n"));
	EXPECT_EQ(24, stream_read().count);
}

TEST(naming_the_marker_event_does_not_double_it)
{
	shell_ok("markrec -e perfmark/marker/,perfmark:marker -- $APPS/spinner 1");
	EXPECT_EQ(8, stream_read().count);
}

TEST(several_events_share_the_rate_unless_they_have_their_own)
{
	shell_ok(
		"markrec -F 500 -e cpu-clock,task-clock:u -e software/config=2,period=7,name=mine/ -- true");
	EXPECT_CONTAINS(perf_read("evlist -F"), "cpu-clock: sample_freq=500\n"
						"task-clock:u: sample_freq=500\n"
						"mine: sample_period=7\n"
						"perfmark:marker: sample_period=1\n");
}

TEST(a_frequency_above_the_kernels_limit_is_lowered_with_a_notice)
{
	EXPECT_CONTAINS(shell_ok("markrec -e page-faults -F 1000000000 -- true 2>&1"),
			"perf_event_max_sample_rate");
}

static __attribute__((noinline)) void touch_pages(char *memory, size_t count)
{
	for (size_t i = 0; i < count; i++)
		__atomic_store_n(&memory[i * getpagesize()], 1, __ATOMIC_RELAXED);
}

SCENARIO(faults)
{
	const size_t size = 1000 * (size_t)getpagesize();
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	cpu_hop(0);
	touch_pages(memory, 1000);
	for (int i = 0; i < 25; i++)
		perf_marker(i, "unthinned");
}

TEST(a_period_thins_the_samples_and_not_the_markers)
{
	struct stream stream;

	shell_ok("markrec -e page-faults -c 10 -- $SELF faults");
	stream = stream_read();
	EXPECT_EQ(100, stream_count(stream, "page-faults", "touch_pages"));
	EXPECT_EQ(25, stream_count(stream, "mark", "unthinned"));
}

SCENARIO(both_modes)
{
	const uint64_t end = monotonic_ns() + 100000000;

	while (monotonic_ns() < end)
		for (int i = 0; i < 100; i++)
			getppid();
	cpu_burn(150);
}

TEST(u_and_k_choose_the_mode)
{
	struct stream stream;

	shell_ok("markrec -e cpu-clock:u -e cpu-clock:k -- $SELF both_modes");
	stream = stream_read();
	EXPECT_LT(0, stream_count(stream, "cpu-clock:u", "cpu_burn"));
	EXPECT_EQ(0, stream_count(stream, "cpu-clock:u", "[kernel.kallsyms]"));
	EXPECT_LT(0, stream_count(stream, "cpu-clock:k", "[kernel.kallsyms]"));
	EXPECT_EQ(0, stream_count(stream, "cpu-clock:k", "(/"));
}

TEST(g_gives_samples_their_callers)
{
	shell_ok("markrec -g -e cpu-clock -- $APPS/spinner 15");
	EXPECT_TRUE(g_regex_match_simple("\n\tspin_a\\+.*\n\talternate\\+",
					 shell_ok("markrec script"), 0, 0));
	EXPECT_TRUE(
		g_regex_match_simple("spin_a\\+.*\n.* alternate\\+", perf_read("script"), 0, 0));
}

TEST_HARNESS_MAIN
