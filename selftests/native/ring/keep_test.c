// SPDX-License-Identifier: GPL-2.0
/* Under --keep-slow a ring's markers wait in another form. Those that are kept lose nothing by it. */
#include <perfmark.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define LONGEST 300
#define MARKERS (2 + 7 * (LONGEST + 1))

SCENARIO(has_every_length)
{
	perf_marker_begin("outer", 0);
	for (int len = 0; len <= LONGEST; len++) {
		g_autofree char *text = g_strnfill(len, (char)('a' + len % 26));

		perf_marker_begin(text, UINT64_MAX - len);
		perf_marker(len, text);
		perf_marker_label("key", text);
		perf_marker_label_u64(text, len);
		perf_marker_gauge(text, -len);
		perf_marker_printf("%d", len);
		perf_marker_end(text);
	}
	perf_marker_end("outer");
}

/* By stock perf: all that is the same in each run. */
static char **fields_of(const char *options)
{
	shell_ok("markrec -e none %s -- setarch -R $SELF has_every_length", options);
	REQUIRE(stream_read().count == MARKERS);
	return g_strsplit(perf_read("script -F trace:event,trace,ip"), "\n", 0);
}

TEST(a_kept_marker_is_as_in_a_full_recording)
{
	static const char *const stacks[] = { "", "-g" };

	for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
		char **full = fields_of(stacks[i]);
		char **kept = fields_of(g_strconcat("--keep-slow outer=1us ", stacks[i], NULL));

		ASSERT_LE(MARKERS, g_strv_length(full));
		ASSERT_EQ(g_strv_length(full), g_strv_length(kept));
		for (; *full; full++, kept++)
			ASSERT_STREQ(*full, *kept);
	}
}

TEST_HARNESS_MAIN
