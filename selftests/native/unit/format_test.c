// SPDX-License-Identifier: GPL-2.0
/* The library's quick formatter against libc's. */
#include <glib.h>

#include "format.h"
#include "harness/test.h"

#define ROOM 200

/* Returns 1 if the two agree, 0 if ours leaves it to libc, and -1 if they differ. */
static int compare(const char *fmt, ...)
{
	char ours[2 * ROOM], theirs[ROOM];
	va_list args, again;
	int len;

	memset(ours, '#', sizeof(ours));
	va_start(args, fmt);
	va_start(again, fmt);
	len = perfmark_format_simple(ours, ROOM, fmt, &args);
	REQUIRE(ours[ROOM] == '#');
	if (len < 0)
		return 0;
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	return len == vsnprintf(theirs, sizeof(theirs), fmt, again) && !memcmp(ours, theirs, len) ?
		       1 :
		       -1;
}

/* Most values are at the edges, where the number of digits or the sign changes. */
static uint64_t random_number(GRand *random)
{
	uint64_t edge = 1;

	if (g_rand_int_range(random, 0, 4) == 0)
		return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	if (g_rand_boolean(random))
		edge <<= g_rand_int_range(random, 0, 64);
	else
		for (int i = g_rand_int_range(random, 0, 20); i; i--)
			edge *= 10;
	return (g_rand_boolean(random) ? edge : -edge) + g_rand_int_range(random, -1, 2);
}

TEST(every_simple_conversion_is_exactly_printfs)
{
	GRand *random = g_rand_new_with_seed(1);

	for (int i = 0; i < 100000; i++) {
		const uint64_t n = random_number(random);

		ASSERT_EQ(1, compare("%d %i %u %x %c%%", (int)n, (int)n, (int)n, (int)n, (int)n));
		ASSERT_EQ(1, compare("%ld,%lu,%lx,%lld,%llu,%llx", n, n, n, n, n, n));
		ASSERT_EQ(1, compare("%zd%zu%zx%s%jd%ju", n, n, n, "", n, n));
	}
}

TEST(text_that_nears_the_end_of_the_room_is_right_or_left_to_libc)
{
	for (int len = 0; len < 2 * ROOM; len++) {
		const char *text = g_strnfill(len, 'x');

		ASSERT_LE(len < ROOM / 2, compare("%s%lld", text, LLONG_MIN));
		ASSERT_LE(len < ROOM / 2, compare(text));
	}
}

TEST(anything_else_is_left_to_libc)
{
	static const char *const others[] = {
		"%5d", "%-d", "%08x",  "%.3s", "%f",  "%p",  "%hd", "%hhu",
		"%ls", "%lc", "%llld", "%1$d", "%*d", "%'d", "%#x", "%X",
		"%o",  "%m",  "%n",    "%",    "%l",  "% d", "%s",
	};

	for (int i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_EQ(0, compare(others[i], NULL, NULL));
}

TEST_HARNESS_MAIN
