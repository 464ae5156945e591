// SPDX-License-Identifier: GPL-2.0
/* Every marker is written or counted as lost, and none costs a sample. */
#include <perfmark.h>

#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define SMALL_RINGS "--ring-size 64K"
#define BURST 10000

static void burst(unsigned int number)
{
	cpu_hop(number);
	for (int i = 0; i < BURST; i++)
		perf_marker(i, "flood");
}

/* The rings are still full at the exit, so nothing in them says that markers were lost. */
SCENARIO(ends_full)
{
	recorder_stop();
	threads_run(2, burst);
	cpu_burn(400);
	recorder_continue();
}

SCENARIO(recovers)
{
	recorder_stop();
	burst(0);
	recorder_continue();
	sleep(1);
	perf_marker(0, "afterwards");
}

SCENARIO(floods)
{
	threads_run(4, burst);
}

static unsigned long lost_markers(struct stream stream)
{
	unsigned long lost = 0;

	entries_for_each(entry, stream)
		if (!strcmp(entry->what, "lost") && !strcmp(entry->text, "markers"))
			lost += entry->value;
	return lost;
}

static unsigned long lost_by_perf(void)
{
	unsigned long lost = 0;

	lines_for_each(line, shell_ok("perf script --show-lost-events"))
		if (strstr(*line, "PERF_RECORD_LOST lost "))
			lost += atol(strrchr(*line, ' '));
	return lost;
}

#define EXPECT_ACCOUNTED(messages, total)                                  \
	do {                                                               \
		const struct summary counts = summary_parse(messages);     \
		const struct stream file = stream_read();                  \
		EXPECT_EQ(total, counts.emitted);                          \
		EXPECT_EQ(total, counts.written + counts.lost);            \
		EXPECT_EQ(counts.written, stream_count(file, "mark", "")); \
		EXPECT_EQ(counts.lost, lost_markers(file));                \
	} while (0)

TEST(loss_at_the_very_end_is_counted_and_displaces_no_sample)
{
	const char *messages =
		shell_ok("markrec -e cpu-clock:u " SMALL_RINGS " -- $SELF ends_full 2>&1");

	EXPECT_ACCOUNTED(messages, 2 * BURST);
	EXPECT_LT(BURST, summary_parse(messages).lost);
	EXPECT_EQ(summary_parse(messages).lost, lost_by_perf());
	EXPECT_CONTAINS(messages, "try: larger rings");
	EXPECT_TRUE(g_regex_match_simple("cpu-clock:u samples: \\d+ written, [0-4] lost", messages,
					 0, 0));
	EXPECT_LT(30, stream_count(stream_read(), "cpu-clock:u", "cpu_burn"));
}

TEST(loss_in_the_middle_is_shown_where_it_happened_and_counted_once)
{
	const char *messages = shell_ok("markrec -e none " SMALL_RINGS " -- $SELF recovers 2>&1");
	const struct stream stream = stream_read();

	EXPECT_ACCOUNTED(messages, BURST + 1);
	ASSERT_LT(2, stream.count);
	EXPECT_STREQ("lost", stream.entries[stream.count - 2].what);
	EXPECT_STREQ("afterwards", stream.entries[stream.count - 1].text);
}

TEST(the_counts_add_up_while_the_recorder_races_a_flood)
{
	const char *messages = shell_ok("markrec " SMALL_RINGS " -- $SELF floods 2>&1");

	EXPECT_ACCOUNTED(messages, 4 * BURST);
	EXPECT_LACKS(shell_ok("perf script 2>&1 >/dev/null"), "out of order");
}

SCENARIO(outlasts_ring)
{
	recorder_stop();
	cpu_hop(0);
	cpu_burn(600);
	perf_marker(0, "kept");
	recorder_continue();
}

TEST(lost_samples_are_not_taken_for_lost_markers)
{
	const char *messages = shell_ok("markrec -e cpu-clock -m 1 -- $SELF outlasts_ring 2>&1");

	EXPECT_ACCOUNTED(messages, 1);
	EXPECT_TRUE(g_regex_match_simple("cpu-clock samples: \\d+ written, [1-9]", messages, 0, 0));
	EXPECT_LT(0, stream_count(stream_read(), "lost", " records"));
}

TEST_HARNESS_MAIN
