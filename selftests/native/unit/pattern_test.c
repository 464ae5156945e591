// SPDX-License-Identifier: GPL-2.0
/* The gates' globs, checked against libc's. */
#include <fnmatch.h>
#include <glib.h>

#include "proto/gate.h"
#include "harness/test.h"

static char *random_text(GRand *random, const char *const *pieces, int count)
{
	GString *text = g_string_new(NULL);

	for (int left = g_rand_int_range(random, 0, 6); left; left--)
		g_string_append(text, pieces[g_rand_int_range(random, 0, count)]);
	return g_string_free(text, FALSE);
}

static bool matches(const char *pattern, const char *text)
{
	return glob_matches(pattern, strlen(pattern), text, strlen(text));
}

TEST(patterns_mean_what_they_mean_to_fnmatch)
{
	static const char *const elements[] = {
		"a", "b", "*", "*", "?", "[ab]", "[!a]", "[a-c]", "[]a]", "[a-]", "\\*", "/",
	};
	static const char *const letters[] = { "a", "a", "b", "c", "*", "]", "-", "/" };
	GRand *random = g_rand_new_with_seed(1);
	int hits = 0;

	for (int i = 0; i < 200000; i++) {
		g_autofree char *pattern = random_text(random, elements, ARRAY_SIZE(elements));
		g_autofree char *text = random_text(random, letters, ARRAY_SIZE(letters));

		ASSERT_EQ(!fnmatch(pattern, text, 0), matches(pattern, text))
		TH_LOG("'%s' on '%s'", pattern, text);
		hits += matches(pattern, text);
	}
	EXPECT_LT(10000, hits);
}

TEST(a_character_is_all_its_bytes_and_a_lone_bracket_is_itself)
{
	EXPECT_TRUE(matches("5 ?s", "5 \u00b5s"));
	EXPECT_TRUE(matches("[\u00e0-\u00ff]?", "\u00e9\u65e5"));
	EXPECT_FALSE(matches("??", "\u65e5"));
	EXPECT_TRUE(matches("a[", "a["));
	EXPECT_TRUE(matches("a[!]\\", "a[!]\\"));
}

TEST(a_begin_can_only_start_and_an_end_only_stop)
{
	const struct gate_rules rules = { { { GATE_START, 1, "x" }, { GATE_STOP, 1, "*" } } };

	EXPECT_EQ(GATE_START, gate_match(&rules, PERFMARK_KIND_BEGIN, "x", 1));
	EXPECT_EQ(GATE_STOP, gate_match(&rules, PERFMARK_KIND_END, "x", 1));
	EXPECT_EQ(GATE_START, gate_match(&rules, PERFMARK_KIND_MARK, "x", 1));
	EXPECT_EQ(GATE_STOP, gate_match(&rules, PERFMARK_KIND_MARK, NULL, 0));
	EXPECT_EQ(0, gate_match(&rules, PERFMARK_KIND_GAUGE, "x", 1));
}

TEST_HARNESS_MAIN
