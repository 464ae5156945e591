// SPDX-License-Identifier: GPL-2.0
/* More events than the arm64 guest's PMU has counters: six, and one for cycles. */
#include <perfmark.h>

#include "harness/scenario.h"
#include "harness/shell.h"
#include "harness/test.h"

#define SIX "instructions:u,instructions:k,instructions,r8:u,r8:k,r8"
#define SAMPLER "-e instructions:u -c 1000003 "

static void burn_spans(int ms)
{
	for (int i = 0; i < ms; i++) {
		PERF_MARKER_SCOPE("burn", 0);
		cpu_burn(1);
	}
}

/* The events take turns of 4 ms. */
SCENARIO(spans)
{
	burn_spans(100);
}

SCENARIO(brief)
{
	burn_spans(20);
}

/* Returns the number that follows the text, or -1. */
static double number_after(const char *log, const char *text)
{
	const char *found = strstr(log, text);

	return found ? g_ascii_strtod(found + strlen(text), NULL) : -1;
}

/* The shell's child has exited by the end, which makes the kernel forget its time enabled. */
TEST(the_share_that_is_reported_is_the_share_of_the_samples_that_were_taken)
{
	const char *alone = shell_ok("markrec " SAMPLER "-- sh -c '$SELF spans; :' 2>&1");
	const char *quiet = shell_ok("markrec report");
	const char *log =
		shell_ok("markrec " SAMPLER "--count " SIX " -- sh -c '$SELF spans; :' 2>&1");
	const char *report = shell_ok("markrec report");
	const double sampled = number_after(log, "instructions:u was sampled for only ");
	const double counted = number_after(log, "--count were counted for only ");
	const double taken =
		100 * number_after(log, " samples: ") / number_after(alone, " samples: ");

	EXPECT_LACKS(alone, "of the time");
	EXPECT_LACKS(quiet, "of the time");
	EXPECT_GT(10, (int)ABS(sampled - taken)) TH_LOG("%s%s", alone, log);
	/* The two take turns. */
	EXPECT_GT(5, (int)ABS(sampled + counted - 100)) TH_LOG("%s", log);
	EXPECT_EQ((int)sampled, (int)number_after(report, "was sampled for only "));
	EXPECT_EQ((int)counted, (int)number_after(report, "The counters ran for only "));
	EXPECT_CONTAINS(report, "TIME COUNTED");
	EXPECT_LACKS(log, "watchdog");
}

TEST(each_kind_of_target_and_gate_tells_a_shared_pmu_from_a_free_one)
{
	static const char *const ways[] = { "-a", "--start-on burn", "--only-in burn" };

	for (int i = 0; i < ARRAY_SIZE(ways); i++) {
		const char *busy = shell_ok("markrec " SAMPLER "%s -- perf stat -a -e '{" SIX
					    "}:D' $SELF brief 2>&1",
					    ways[i]);
		const char *alone = shell_ok("markrec " SAMPLER "%s -- $SELF brief 2>&1", ways[i]);

		EXPECT_CONTAINS(busy, "instructions:u was sampled for only ");
		EXPECT_LACKS(alone, "of the time");
	}
}

TEST(a_pipe_and_a_snapshot_carry_the_share)
{
	EXPECT_CONTAINS(shell_ok("markrec -o - " SAMPLER "--count " SIX
				 " -- $SELF brief | markrec report -i -"),
			"was sampled for only ");
	EXPECT_CONTAINS(shell_ok("markrec --flight 8M " SAMPLER "--count " SIX
				 " -- sh -c '$SELF brief; sleep 0.3; kill -USR2 $PPID'\n"
				 "markrec report -i $(ls perf.data?* | head -n 1)"),
			"was sampled for only ");
}

/* This guest's watchdog needs no counter, so files stand in for the other kind, on and off. */
TEST(the_nmi_watchdog_is_named_where_it_holds_a_counter)
{
	const char *log = shell_ok(
		"unshare -m bash -e <<'EOF' 2>&1\n"
		"echo '0 t watchdog_overflow_callback' >symbols; mount --bind symbols /proc/kallsyms\n"
		"echo 0 >on; mount --bind on /proc/sys/kernel/nmi_watchdog; markrec doctor\n"
		"echo 1 >on; markrec doctor\n"
		"markrec " SAMPLER "--count " SIX " -- $SELF brief\nEOF");

	EXPECT_EQ(2, count_of(log, "kernel.nmi_watchdog=0")) TH_LOG("%s", log);
}

TEST_HARNESS_MAIN
