// SPDX-License-Identifier: GPL-2.0
/* What each call puts into a recording. */
#include <perfmark.h>
#include <wchar.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define TEXT_MAX 3840

static char *lines_of(struct stream stream)
{
	GString *lines = g_string_new(NULL);

	entries_for_each(entry, stream)
		g_string_append_printf(lines, "%s %s\n", entry->what, entry->rest);
	return lines->str;
}

static G_GNUC_PRINTF(1, 2) int log_line(const char *fmt, ...)
{
	va_list args;
	int err;

	va_start(args, fmt);
	err = perf_marker_vprintf(fmt, args);
	va_end(args);
	return err;
}

static int scoped(void)
{
	PERF_MARKER_SCOPE("outer", 1);
	PERF_MARKER_SCOPE("inner", 2);

	return perf_marker(0, "inside");
}

SCENARIO(everything)
{
	errno = EXDEV;
	REQUIRE(perf_marker_enabled());
	REQUIRE(!perf_marker_printf("%d of %s, %.1f", 3, "four", 0.75));
	REQUIRE(!log_line("%m"));
	REQUIRE(!perf_marker(UINT64_MAX, "text"));
	REQUIRE(!perf_marker(5, NULL));
	REQUIRE(!perf_marker_write(6, "a\0bc", 3));
	REQUIRE(!perf_marker_write(7, NULL, 0));
	REQUIRE(!perf_marker_gauge("depth", INT64_MIN));
	REQUIRE(!perf_marker_begin("request", 8));
	REQUIRE(!perf_marker_label("a=b", "c"));
	REQUIRE(!perf_marker_label("empty", NULL));
	REQUIRE(!perf_marker_label_u64("rows", 9));
	REQUIRE(!perf_marker_end("request"));
	REQUIRE(!scoped());
	REQUIRE(!perf_marker_span("queued", 10, 1500000000, 2000000001));
	REQUIRE(!perf_marker_async_begin("job", 11));
	REQUIRE(perf_marker_context(11) == 0);
	REQUIRE(perf_marker_context(0) == 11);
	REQUIRE(!perf_marker_async_end("job", 11));
	REQUIRE(errno == EXDEV);
}

TEST(each_call_gives_its_marker_and_leaves_errno_alone)
{
	EXPECT_STREQ("mark 0 3 of four, 0.8\n"
		     "mark 0 Invalid cross-device link\n"
		     "mark 18446744073709551615 text\n"
		     "mark 5\n"
		     "mark 6 a\\x00b\n"
		     "mark 7\n"
		     "gauge -9223372036854775808 depth\n"
		     "begin 8 request\n"
		     "label 3 a=b=c\n"
		     "label 5 empty=\n"
		     "label_u64 9 rows\n"
		     "end 0 request\n"
		     "begin 1 outer\n"
		     "begin 2 inner\n"
		     "mark 0 inside\n"
		     "end 0 inner\n"
		     "end 0 outer\n"
		     "span 10 queued\tstart=1.500000000 end=2.000000001\n"
		     "async_begin 11 job\n"
		     "context 11\n"
		     "context 0\n"
		     "async_end 11 job\n",
		     lines_of(markers_of("$SELF everything")));
}

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGH"
#define LAST(count) (&LETTERS[sizeof(LETTERS) - 1 - (count)])
#define TWO_LENGTHS(count) \
	REQUIRE(!perf_marker(count, LAST(count)) && !perf_marker((count) + 1, LAST((count) + 1)))

/* The header passes a short literal's length, and the library has a way to copy each range. */
SCENARIO(literals)
{
	TWO_LENGTHS(0);
	TWO_LENGTHS(3);
	TWO_LENGTHS(7);
	TWO_LENGTHS(16);
	TWO_LENGTHS(32);
}

TEST(a_literal_of_any_length_arrives_whole)
{
	const struct stream stream = markers_of("$SELF literals");

	EXPECT_EQ(10, stream.count);
	entries_for_each(entry, stream)
		EXPECT_STREQ(LAST(entry->value), entry->text);
}

/* Calls the symbols as another language's FFI does: with no inline check, and so no set-up. */
SCENARIO(symbols)
{
	REQUIRE(!(perf_marker)(1, "symbol"));
	REQUIRE((perf_marker_context)(4) == 0);
	REQUIRE(perf_marker_context(5) == 4);
	REQUIRE((perf_marker_enabled)());
}

TEST(the_symbols_work_without_the_inline_check)
{
	EXPECT_STREQ("mark 1 symbol\ncontext 4\ncontext 5\n",
		     lines_of(markers_of("$SELF symbols")));
}

SCENARIO(mistakes)
{
	const wchar_t surrogate[] = { 0xd800, 0 };
	char *key = g_strnfill(TEXT_MAX, 'k');

	errno = EXDEV;
	REQUIRE(perf_marker_write(0, NULL, 1) == -EINVAL);
	REQUIRE(perf_marker_label(NULL, "text") == -EINVAL);
	REQUIRE(perf_marker_label(key, "text") == -E2BIG);
	REQUIRE(perf_marker_label_u64(NULL, 1) == -EINVAL);
	REQUIRE(perf_marker_span("backwards", 0, 2, 1) == -EINVAL);
	REQUIRE(perf_marker_async_begin("no id", 0) == -EINVAL);
	REQUIRE(perf_marker_async_end("no id", 0) == -EINVAL);
	REQUIRE(perf_marker_printf("%ls", surrogate) == -EILSEQ);
	REQUIRE(errno == EXDEV);
}

TEST(a_mistake_gets_an_error_and_no_marker)
{
	EXPECT_EQ(0, markers_of("$SELF mistakes").count);
}

/* Returns text that ends in a four-byte character, of which "fitting" bytes are within the limit. */
static char *text_ending_over(int fitting)
{
	return g_strconcat(g_strnfill(TEXT_MAX - fitting, 'x'), "\xf0\x9f\x98\x80", NULL);
}

SCENARIO(long_text)
{
	for (int fitting = 0; fitting <= 4; fitting++) {
		const char *text = text_ending_over(fitting);

		REQUIRE(!perf_marker(0, text));
		REQUIRE(!perf_marker_write(0, text, strlen(text)));
		REQUIRE(!perf_marker_printf("%s", text));
		REQUIRE(!perf_marker_label("x", text + 2));
	}
	REQUIRE(!perf_marker_printf("%100000d", 1));
}

TEST(long_text_is_cut_between_characters_and_flagged)
{
	const struct stream stream = markers_of("$SELF long_text");

	ASSERT_EQ(21, stream.count);
	for (int i = 0; i < 20; i++) {
		const int fitting = i / 4;
		char *expected = text_ending_over(fitting);

		if (fitting < 4)
			expected = g_strdup_printf("%.*s\ttruncated", TEXT_MAX - fitting, expected);
		if (i % 4 == 3)
			expected[1] = '=';
		EXPECT_STREQ(expected, stream.entries[i].text);
	}
	EXPECT_EQ(TEXT_MAX + strlen("\ttruncated"), strlen(stream.entries[20].text));
}

static __attribute__((noinline)) int marks_last(void)
{
	return perf_marker(1, "in tail position");
}

SCENARIO(caller)
{
	REQUIRE(!marks_last());
	REQUIRE(!perf_marker_printf("second"));
}

TEST(a_marker_has_its_caller_and_its_number_in_the_thread)
{
	const char *text;

	markers_of("$SELF caller");
	text = perf_read("script -F ip,sym");
	EXPECT_CONTAINS(text, " marks_last\n");
	EXPECT_CONTAINS(text, " scenario_caller\n");
	text = perf_read("report --stdio -s seq,trace");
	EXPECT_TRUE(g_regex_match_simple(" 1 +mark 1 in tail position", text, 0, 0))
	TH_LOG("%s", text);
	EXPECT_TRUE(g_regex_match_simple(" 2 +mark 0 second", text, 0, 0));
}

TEST_HARNESS_MAIN
