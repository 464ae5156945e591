// SPDX-License-Identifier: GPL-2.0
/* Tracepoints' names, on a stand-in for tracefs, and their text from damaged formats. */
#include "base/array.h"
#include "events/parse.h"
#include "base/diagnostic.h"
#include "output/script/tracepoint.h"
#include "perfdata/tracing_data.h"
#include "harness/shell.h"
#include "harness/test.h"

#define FORMAT_UP_TO_PRINT                                                       \
	"name: tick\nID: 9\nformat:\n"                                           \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" \
	"\tfield:u16 turns;\toffset:2;\tsize:2;\tsigned:0;\n"                    \
	"\tfield:__data_loc char[] who;\toffset:4;\tsize:4;\tsigned:0;\n\n"

static const char format[] = FORMAT_UP_TO_PRINT
	"print fmt: \"%s %d %s\", __get_str(who), 12 / REC->turns, __print_symbolic(REC->turns, { 3, \"three\" })\n";

static struct {
	uint16_t type, turns;
	uint32_t who;
	char text[4];
} raw = { 9, 3, 4 << 16 | 8, "cat" };

static char *print(const char *text)
{
	const struct event event = { .attr.config = 9,
				     .name = "clock:tick",
				     .format = (char *)text };
	const struct record sample = { .event = &event,
				       .raw = (uint8_t *)&raw,
				       .raw_size = sizeof(raw) };
	struct tracepoint_printer *printer = tracepoint_printer_new();
	char *printed = g_strdup(tracepoint_print(printer, &sample));

	tracepoint_printer_free(printer);
	return printed;
}

TEST(a_damaged_format_costs_the_text_and_is_named)
{
	GRand *random = g_rand_new_with_seed(1);
	int undecoded = 0;

	EXPECT_STREQ("cat 4 three", print(format));
	for (int i = 0; i < 500; i++) {
		char *copy = g_strdup(format);

		for (int hits = g_rand_int_range(random, 1, 4); hits; hits--)
			copy[g_rand_int_range(random, 0, strlen(format))] =
				g_rand_int_range(random, 1, 128);
		if (strcmp(print(copy), "[cannot be decoded]") != 0)
			continue;
		undecoded++;
		ASSERT_NE(NULL, strstr(diagnostic_take()->text, "damaged"));
	}
	EXPECT_LT(50, undecoded);
}

TEST(a_wakeup_is_decoded_by_the_names_of_its_fields)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_RAW };
	struct header *header = header_new();
	struct event *event = header_add_event(header, &attr, WAKEUP_EVENT);
	uint8_t bytes[] = { 0, 0x10, 0, 0, 1, 1, 1, 1, 7, 7, 7, 7 };
	struct record sample = { RECORD_SAMPLE, .event = event, .raw = bytes, .raw_size = 12 };
	struct wakeup wakeup;

	sample.tid = 0x01010101;
	event_set_format(header, event, format);
	EXPECT_FALSE(record_wakeup(&sample, &wakeup));
	event_set_format(header, event,
			 "name: sched_waking\n"
			 "\tfield:unsigned char common_flags;\toffset:1;\tsize:1;\n"
			 "\tfield:int common_pid;\toffset:4;\tsize:4;\n"
			 "\tfield:pid_t pid;\toffset:8;\tsize:4;\n");
	ASSERT_TRUE(record_wakeup(&sample, &wakeup));
	EXPECT_EQ(0x07070707, wakeup.tid);
	EXPECT_TRUE(wakeup.in_softirq && !wakeup.in_hardirq);

	bytes[1] = 0x40;
	EXPECT_TRUE(record_wakeup(&sample, &wakeup) && wakeup.in_hardirq && !wakeup.in_softirq);
	sample.tid--; /* as in a pid namespace */
	EXPECT_FALSE(record_wakeup(&sample, &wakeup));
	sample.tid++;
	sample.raw_size--;
	EXPECT_FALSE(record_wakeup(&sample, &wakeup));
	header_free(header);
}

TEST(names_take_globs_and_any_case_and_are_listed)
{
	GArray *specs = event_specs_new();

	shell_ok(
		"mkdir -p sys/kernel/tracing/events/{clock/{tick,tock},other/tick}\n"
		"cd sys/*/*/events; touch clock/enable; id=7\n"
		"for event in */t*; do echo $((id++)) >$event/id; echo name: >$event/format; done");
	setenv("SYSFS_PATH", g_canonicalize_filename("sys", NULL), 1);
	ASSERT_EQ(0, event_specs_parse(specs, "clock:*,Other:TICK:k"));
	ASSERT_EQ(3, specs->len);
	EXPECT_STREQ("clock:tock", array_at(struct event_spec, specs, 1)->name);
	EXPECT_EQ(9, array_at(struct event_spec, specs, 2)->attr.config);
	EXPECT_GT(0, event_specs_parse(specs, "clock:tack"));
	EXPECT_STREQ("unknown event 'clock:tack'", diagnostic_take()->text);
	EXPECT_STREQ("clock:tick tracepoint\nother:tick tracepoint\n",
		     shell_ok("markrec list tracepoint TICK | tr -s ' '"));
}

TEST_HARNESS_MAIN
