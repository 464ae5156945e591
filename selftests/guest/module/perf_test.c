// SPDX-License-Identifier: GPL-2.0
/* Stock perf as the recorder. */
#include <perfmark.h>

#include "harness/csv.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define PERF_RECORD "perf record -N --no-bpf-event -o perf.data "

SCENARIO(some)
{
	for (int i = 0; i < 100; i++)
		perf_marker_printf("request %d", i);
	perf_marker_gauge("depth", -5);
	perf_marker_begin("largest", UINT64_MAX);
}

TEST(perf_stat_counts_markers)
{
	EXPECT_CONTAINS(shell_ok("perf stat -x, -e perfmark/marker/ $SELF some 2>&1"),
			"102,,perfmark/marker/");
}

TEST(perf_list_shows_the_pmu)
{
	EXPECT_CONTAINS(shell_ok("perf list --raw-dump pmu"), "perfmark/markers/");
}

TEST(perf_records_the_pmu_at_its_default_frequency)
{
	shell_ok(PERF_RECORD "-R -g -e perfmark/marker/ $SELF some");
	EXPECT_EQ(102, count_of(perf_read("script -F event"), "perfmark/marker/"));
}

TEST(the_tracepoint_shows_each_markers_text_whatever_the_rate)
{
	static const char *const rates[] = { "", "-F 10", "-c 7" };

	for (int i = 0; i < ARRAY_SIZE(rates); i++) {
		const char *text;

		shell_ok(PERF_RECORD "%s -e perfmark:marker $SELF some", rates[i]);
		text = perf_read("script");
		EXPECT_EQ(102, count_of(text, "\n"));
		EXPECT_CONTAINS(text, "perfmark:marker: mark 0 request 99\n");
		EXPECT_CONTAINS(text, "perfmark:marker: gauge -5 depth\n");
		EXPECT_CONTAINS(text, "perfmark:marker: begin 18446744073709551615 largest\n");
	}
}

TEST(markrec_reads_perfs_file)
{
	struct stream stream;

	shell_ok(PERF_RECORD "-e perfmark:marker -e cpu-clock --sample-cpu $APPS/spinner 10");
	stream = stream_read();
	EXPECT_EQ(40, stream_count(stream, "mark", " b"));
	EXPECT_LT(0, stream_count(stream, "cpu-clock", "spin_a+"));
	EXPECT_EQ(count_of(perf_read("script"), "spin_a+"),
		  stream_count(stream, "cpu-clock", "spin_a+"));
}

TEST(perfs_file_has_wall_clock_times_only_if_it_names_its_clock)
{
	const int64_t before = g_get_real_time();
	GHashTable *instance;

	shell_ok(PERF_RECORD "-k monotonic -e perfmark:marker $SELF some");
	instance = instances_of("perf.data", "largest")->pdata[0];
	EXPECT_STREQ(g_get_host_name(), instance_text(instance, "hostname"));
	EXPECT_LT(before, instance_wall_us(instance));
	EXPECT_GT(g_get_real_time(), instance_wall_us(instance));

	shell_ok(PERF_RECORD "-e perfmark:marker $SELF some");
	instance = instances_of("perf.data", "largest")->pdata[0];
	EXPECT_STREQ("", instance_text(instance, "wall_time"));
}

TEST_HARNESS_MAIN
