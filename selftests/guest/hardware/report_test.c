// SPDX-License-Identifier: GPL-2.0
/* Reports on real hardware counters. */
#include <perfmark.h>

#include "base/array.h"
#include "harness/csv.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define SPANS 20

SCENARIO(spans)
{
	for (int i = 0; i < SPANS; i++) {
		PERF_MARKER_SCOPE("burn", 0);
		cpu_burn(10);
	}
}

TEST(cycles_and_instructions_give_a_rate_and_a_profile)
{
	const char *report;

	shell_ok("markrec --count cycles,instructions -- $SELF spans");
	report = shell_ok("markrec report");
	EXPECT_TRUE(g_regex_match_simple("IPC\nburn +[\\d,]+ +[\\d,]+ +[\\d.]+\n", report, 0, 0))
	TH_LOG("%s", report);
	EXPECT_CONTAINS(report, " cpu_burn ");
}

/* Two groups of five do not fit on the PMU together, so the kernel has them take turns. */
TEST(a_span_during_which_others_had_the_pmu_is_not_counted)
{
	const char *five = "instructions:u,instructions:k,instructions,cycles:u,cycles:k";
	unsigned int uncounted = 0;
	GPtrArray *spans;

	shell_ok("markrec -e none --count %s -- perf stat -e '{%s}' $SELF spans", five, five);
	spans = instances_of("perf.data", "burn");
	pointers_for_each(GHashTable, span, spans) {
		if (!strcmp(instance_text(span, "instructions"), "not counted"))
			uncounted++;
		else
			REQUIRE(instance_number(span, "instructions") > 0);
	}
	EXPECT_LT(SPANS / 2, uncounted);
}

TEST_HARNESS_MAIN
