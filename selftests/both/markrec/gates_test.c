// SPDX-License-Identifier: GPL-2.0
/* --start-on, --stop-on and --only-in. */
#include <errno.h>
#include <perfmark.h>
#include <pthread.h>

#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

DEFINE_TOUCH(touch_wanted)
DEFINE_TOUCH(touch_unwanted)

static void work(unsigned int number)
{
	cpu_hop(number);
	touch_wanted();
}

SCENARIO(phases)
{
	errno = EDOM;
	perf_marker(0, "not ready 1");
	touch_unwanted();
	for (int round = 0; round < 3; round++) {
		perf_marker_printf("ready %d", round);
		touch_wanted();
		threads_run(2, work);
		perf_marker(0, "done");
		touch_unwanted();
	}
	errno = EDOM;
	perf_marker_begin("batch", 0);
	REQUIRE(errno == EDOM);
	touch_wanted();
	perf_marker_end("batch");
	touch_unwanted();
}

TEST(the_switch_has_happened_when_the_call_returns)
{
	const char *text;
	bool on = false;

	shell_ok(
		"markrec " FAULTS
		" --start-on 'ready [0-9]' --stop-on done --start-on batch --stop-on batch -- $SELF phases");
	text = shell_ok("markrec script");
	EXPECT_EQ(10, touches_in(text, "touch_wanted"));
	EXPECT_EQ(0, touches_in(text, "touch_unwanted"));
	entries_for_each(entry, stream_parse(text)) {
		if (!entry->is_sample)
			on = g_str_has_prefix(entry->text, "ready") ||
			     !strcmp(entry->what, "begin");
		ASSERT_TRUE(on || !entry->is_sample);
	}
}

static pthread_barrier_t inside;

static void recurse(int depth)
{
	PERF_MARKER_SCOPE("request", depth);

	if (depth)
		recurse(depth - 1);
	perf_marker_begin("query", 0);
	perf_marker_end("query");
	touch_wanted();
}

static void gated_or_not(unsigned int number)
{
	touch_unwanted();
	if (number)
		perf_marker_begin("request", 0);
	pthread_barrier_wait(&inside);
	cpu_hop(number);
	(number ? touch_wanted : touch_unwanted)();
	pthread_barrier_wait(&inside);
	perf_marker_end("request");
	touch_unwanted();
}

static void forked(void)
{
	touch_unwanted();
	perf_marker_end("request");
	recurse(0);
}

SCENARIO(requests)
{
	pthread_barrier_init(&inside, NULL, 3);
	threads_run(3, gated_or_not);
	recurse(2);
	touch_unwanted();

	perf_marker_begin("request", 0);
	child_join(child_start(forked));
	touch_wanted();
	perf_marker_end("request");
	touch_unwanted();
}

TEST(a_thread_is_sampled_only_inside_its_own_spans)
{
	const char *text =
		shell_ok("markrec " FAULTS " --only-in 'req*' -- $SELF requests && markrec script");

	EXPECT_EQ(2 + 3 + 1 + 1, touches_in(text, "touch_wanted"));
	EXPECT_EQ(0, touches_in(text, "touch_unwanted"));
}

SCENARIO(mostly_outside)
{
	perf_marker_begin("early", 0);
	cpu_burn(100);
	perf_marker_end("early");
	perf_marker(0, "go");
	for (int i = 0; i < 2; i++) {
		cpu_burn(300);
		perf_marker_begin("late", 0);
		cpu_burn(30);
		perf_marker_end("late");
	}
}

/* The kernel's running time for the event is no longer than the spans that follow "go". */
TEST(the_sampling_event_is_stopped_and_not_filtered)
{
	const char *log = shell_ok(
		"markrec -e cpu-clock:u --start-on go --only-in early --only-in late -- $SELF mostly_outside 2>&1");
	const struct stream stream = stream_read();
	double seconds, inside = 0;

	entries_for_each(entry, stream)
		if (!entry->is_sample && !strcmp(entry->text, "late"))
			inside += (strcmp(entry->what, "end") ? -1e-9 : 1e-9) * entry->time;
	ASSERT_EQ(1, sscanf(strstr(log, "it ran for") ?: "", "it ran for %lf", &seconds));
	EXPECT_TRUE(seconds > 0.03 && seconds < inside + 0.2) TH_LOG("%s", log);
	EXPECT_STREQ("go", stream.entries[2].text);
	EXPECT_LT(0, stream_count(stream, "cpu-clock:u", "cpu_burn"));
}

TEST_HARNESS_MAIN
