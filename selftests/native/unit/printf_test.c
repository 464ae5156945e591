// SPDX-License-Identifier: GPL-2.0
/* The library's packing and the recorder's formatting together, against libc's printf. */
#include <float.h>
#include <glib.h>
#include <gnu/libc-version.h>
#include <math.h>

#include "defer.h"
#include "record/shm/printf_text.h"
#include "harness/test.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

enum outcome {
	DIFFERS,
	AT_ONCE,
	SAME,
};

static enum outcome compare(const char *fmt, ...)
{
	static char payload[PRINTF_MAX_SIZE], ours[PRINTF_TEXT_SIZE], theirs[PRINTF_TEXT_SIZE];
	struct format_plan own;
	const struct format_plan *plan = perfmark_plan_make(fmt, &own);
	struct arguments arguments;
	const char *end;
	ssize_t len, expected;
	va_list args;

	if (!plan->is_deferrable || !plan_suits_thread(plan))
		return AT_ONCE;
	va_start(args, fmt);
	plan_gather(plan, &arguments, args);
	va_end(args);
	end = plan_pack(plan, payload, payload + sizeof(payload), &arguments);
	if (!end)
		return AT_ONCE;

	len = printf_text(ours, payload, end - payload, plan->layout);
	va_start(args, fmt);
	expected = vsnprintf(theirs, sizeof(theirs), fmt, args);
	va_end(args);
	len = MIN(len, PERFMARK_TEXT_MAX + 1);
	if (len == MIN(expected, PERFMARK_TEXT_MAX + 1) && !memcmp(ours, theirs, len))
		return SAME;
	printf("# %s: '%.*s', not '%s'\n", fmt, (int)MAX(len, 0), ours, theirs);
	return DIFFERS;
}

static uint64_t random_bits(GRand *random)
{
	const uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	const uint64_t small = bits >> g_rand_int_range(random, 0, 64);

	return g_rand_boolean(random) ? small : -small;
}

/* Any bits, ties in binary, and near ties in decimal. */
static double random_double(GRand *random)
{
	static const double special[] = { 0.0,	-0.0,	 INFINITY, -INFINITY, NAN,
					  -NAN, DBL_MAX, DBL_MIN,  5e-324 };
	const uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	double any;

	memcpy(&any, &bits, sizeof(any));
	switch (g_rand_int_range(random, 0, 8)) {
	case 0:
		return special[g_rand_int_range(random, 0, ARRAY_SIZE(special))];
	case 1:
		return any;
	case 2 ... 4:
		return ldexp((double)(int64_t)random_bits(random),
			     -g_rand_int_range(random, 0, 80));
	default:
		return (double)(int64_t)random_bits(random) /
		       pow(10, g_rand_int_range(random, 0, 20));
	}
}

/* Half of them have no flag, so that the recorder's own conversions get their share. */
static const char *random_format(GRand *random, const char *length, const char *letters)
{
	static GString *text;

	text = g_string_assign(text ?: g_string_new(""), "<%");
	while (g_rand_boolean(random))
		g_string_append_c(text, PRINTF_FLAGS[g_rand_int_range(random, 0, 5)]);
	if (g_rand_boolean(random))
		g_string_append_printf(text, "%d", g_rand_int_range(random, 1, 30));
	if (g_rand_boolean(random))
		g_string_append_printf(text, ".%.0d", g_rand_int_range(random, 0, 22));
	g_string_append_printf(text, "%s%c>", length,
			       letters[g_rand_int_range(random, 0, strlen(letters))]);
	return text->str;
}

TEST(every_conversion_with_any_flags_is_exactly_printfs)
{
	static const char *const narrow[] = { "", "h", "hh" }, *const wide[] = { "l", "z", "t" };
	GRand *random = g_rand_new_with_seed(1);

	for (int i = 0; i < 30000; i++) {
		const uint64_t bits = random_bits(random);

		ASSERT_EQ(SAME, compare(random_format(random, narrow[i % 3], "diuxXo"), (int)bits));
		ASSERT_EQ(SAME, compare(random_format(random, wide[i % 3], "diuxXo"), (long)bits));
		ASSERT_EQ(SAME, compare(random_format(random, i % 2 ? "ll" : "j", "dux"), bits));
		ASSERT_EQ(SAME, compare(random_format(random, "", "c"), (int)bits));
		ASSERT_EQ(SAME, compare(random_format(random, "", "p"), (void *)(uintptr_t)bits));
		ASSERT_EQ(SAME, compare(random_format(random, "", "s"), &"some text"[i % 10]));
		ASSERT_EQ(SAME,
			  compare(random_format(random, "l", "feEgGaAF"), random_double(random)));
	}
}

TEST(fixed_point_rounds_as_printf_does)
{
	GRand *random = g_rand_new_with_seed(2);

	for (int i = 0; i < 100000; i++)
		ASSERT_EQ(SAME, compare(random_format(random, "", "f"), random_double(random)));
	for (int i = 0; i < 4096; i++)
		ASSERT_EQ(SAME,
			  compare("%.0f %.1f %.2f %.3f", i / 2.0, i / 4.0, i / 8.0, i / -16.0));
}

TEST(stars_may_be_negative_and_a_strings_precision_may_be_large)
{
	for (int width = -12; width <= 12; width++)
		for (int precision = -2; precision <= 12; precision++)
			ASSERT_EQ(SAME,
				  compare("%0*.*d|%*.*f|%*.*s|%%", width, precision, -42, width,
					  precision, 2.5, width, precision, "some text"));
	EXPECT_EQ(SAME, compare("%.*s", INT_MAX, "short"));
	EXPECT_EQ(SAME, compare("%255.255f", -DBL_MAX));
}

TEST(text_around_the_limit_is_right_or_formatted_at_once)
{
	for (int len = PERFMARK_TEXT_MAX - 600; len < PRINTF_MAX_SIZE + 10; len++) {
		g_autofree char *text = g_strnfill(len, 'x');

		ASSERT_LE(len < PRINTF_MAX_SIZE - 100 ? SAME : AT_ONCE,
			  compare("%255d%s%255d.", 1, text, 2));
	}
}

TEST(anything_else_is_formatted_at_once)
{
	static const char *const others[] = {
		"%m",	  "%n",	 "%ls",	  "%lc",  "%Lf",
		"%llf",	  "%'d", "%Id",	  "%1$d", "%256d",
		"%.256s", "%5%", "%llld", "%",	  "%l",
		"%C",	  "%S",	 "%qd",	  "%s",	  "%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d",
	};

	for (int i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_EQ(AT_ONCE, compare(others[i], NULL));
	EXPECT_EQ(AT_ONCE, compare("%*d", 256, 1));
	EXPECT_EQ(AT_ONCE, compare(g_strnfill(PLAN_TEXT_SIZE, 'x')));
}

TEST(the_recorder_refuses_what_the_library_would_not_write)
{
	static const char wide[] = "\0\1\0\0\0\0\0\0"
				   "12345678%*d";
	static char text[PRINTF_TEXT_SIZE], huge[PRINTF_MAX_SIZE + 1];

	EXPECT_EQ(-1, printf_text(text, "12345678%n", 10, printf_layout(8, 10)));
	EXPECT_EQ(-1, printf_text(text, "1234567%d", 9, printf_layout(7, 9)));
	EXPECT_EQ(-1, printf_text(text, "%s\5\0four", 8, printf_layout(0, 2)));
	EXPECT_EQ(-1, printf_text(text, "%", 1, printf_layout(0, 1)));
	EXPECT_EQ(-1, printf_text(text, "text", 4, printf_layout(0, 5)));
	EXPECT_EQ(-1, printf_text(text, "text", 4, printf_layout(3, 2)));
	EXPECT_EQ(-1, printf_text(text, wide, sizeof(wide) - 1, printf_layout(16, 19)));
	EXPECT_EQ(-1, printf_text(text, huge, sizeof(huge), printf_layout(0, 1)));
	EXPECT_EQ(-1, printf_text(text, huge, PRINTF_MAX_SIZE, printf_layout(0, PRINTF_MAX_SIZE)));
	EXPECT_EQ(4, printf_text(text, "%s\4\0four", 8, printf_layout(0, 2)));
}

TEST(only_the_executables_constants_are_known_by_their_address)
{
	static char zeroed[8], data[16] = "%d in data";
	char on_stack[] = "%d on the stack";
	struct format_plan own;

	EXPECT_TRUE(perfmark_plan_make("%d as a literal", &own)->is_literal);
	EXPECT_FALSE(perfmark_plan_make(data, &own)->is_literal);
	EXPECT_FALSE(perfmark_plan_make(zeroed, &own)->is_literal);
	EXPECT_FALSE(perfmark_plan_make(on_stack, &own)->is_literal);
	EXPECT_FALSE(perfmark_plan_make(gnu_get_libc_version(), &own)->is_literal);
}

TEST_HARNESS_MAIN
