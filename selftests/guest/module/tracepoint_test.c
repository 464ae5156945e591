// SPDX-License-Identifier: GPL-2.0
/* The tracepoint's raw data, and its part in the listener count. */
#include "harness/probe.h"
#include "harness/shell.h"
#include "harness/test.h"

#define EVENT "/sys/kernel/tracing/events/perfmark/marker"

static struct probe tracepoint_self(void)
{
	struct perf_event_attr attr = probe_attr();

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = atoi(shell_ok("cat " EVENT "/id"));
	attr.exclude_kernel = 0;
	return probe_map(event_open(attr, 0, -1, -1, 0));
}

TEST(the_tracepoint_counts_as_a_listener)
{
	const struct perfmark_listeners *page = listeners_map();
	const uint32_t before = page->count;
	const struct probe probe = tracepoint_self();

	EXPECT_EQ(before + 1, page->count);
	probe_close(probe);
	EXPECT_EQ(before, page->count);
}

TEST(the_padding_holds_nothing_of_an_earlier_record)
{
	const int loc_at =
		atoi(shell_ok("grep -o 'text;.offset:[0-9]*' " EVENT "/format | cut -d: -f2"));
	const struct probe probe = tracepoint_self();
	char *text = g_strnfill(PERFMARK_TEXT_MAX, 'x');
	struct probe_sample sample;
	uint32_t loc;

	for (int len = PERFMARK_TEXT_MAX; len >= 0; len -= len > 64 ? 59 : 1) {
		struct perfmark_marker marker = marker_with(0, text);

		marker.text_len = len;
		ASSERT_EQ(0, marker_send(&marker));
		ASSERT_TRUE(probe_next(probe, &sample));
		memcpy(&loc, sample.raw + loc_at, sizeof(loc));
		ASSERT_EQ(len + 1, loc >> 16);
		ASSERT_EQ(loc_at + sizeof(loc), loc & 0xffff);
		for (size_t i = 0; (loc & 0xffff) + i < sample.raw_size; i++)
			ASSERT_EQ(i < len ? 'x' : 0, sample.raw[(loc & 0xffff) + i]);
	}
}

TEST_HARNESS_MAIN
