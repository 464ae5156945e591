// SPDX-License-Identifier: GPL-2.0
/* A 32-bit program on a 64-bit kernel, under a 64-bit markrec. */
#include "harness/stream.h"
#include "harness/test.h"

FIXTURE(widths){};

FIXTURE_VARIANT(widths)
{
	const char *transport;
};

FIXTURE_VARIANT_ADD(widths, kernel){ "kernel" };
FIXTURE_VARIANT_ADD(widths, ring){ "ring" };

FIXTURE_SETUP(widths)
{
}

FIXTURE_TEARDOWN(widths)
{
}

static struct stream record(const char *transport, const char *options, int bits)
{
	shell_ok("markrec --transport=%s %s -- $APPS/widths-%d 2>&1 | tee said", transport, options,
		 bits);
	return stream_read();
}

static char *markers_in(struct stream stream)
{
	GString *lines = g_string_new(NULL);

	entries_for_each(entry, stream)
		if (!entry->is_sample)
			g_string_append_printf(lines, "%s %s\n", entry->what, entry->rest);
	return lines->str;
}

TEST_F(widths, give_the_same_markers_and_the_samples_between_them)
{
	const char *wide = markers_in(record(variant->transport, "-e none", 64));
	const struct stream narrow =
		record(variant->transport, "-e cpu-clock:u -g --only-in request", 32);

	EXPECT_STREQ(" 01\n", shell_ok("od -An -tx1 -j4 -N1 $APPS/widths-32"));
	EXPECT_CONTAINS(wide, "mark 0 fedcba9876543210 -1099511627776 text 0.2\n");
	EXPECT_STREQ(wide, markers_in(narrow));
	EXPECT_LT(0, stream_count(narrow, "cpu-clock:u", "spin_inside"))
	TH_LOG("markrec said: %s", shell_ok("cat said"));
	EXPECT_TRUE(g_regex_match_simple("\tspin_inside\\+.*\n\tmain\\+",
					 shell_ok("markrec script"), 0, 0));
	EXPECT_CONTAINS(perf_read("script"), "label_u64 18364758544493064720 rows");
}

TEST_HARNESS_MAIN
