// SPDX-License-Identifier: GPL-2.0
/* The recorder's text is the program's printf's, whatever the program does afterwards. */
#include <fenv.h>
#include <locale.h>
#include <perfmark.h>
#include <sys/mman.h>

#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static G_GNUC_PRINTF(1, 2) int forward(const char *fmt, ...)
{
	va_list args;
	int err;

	va_start(args, fmt);
	err = perf_marker_vprintf(fmt, args);
	va_end(args);
	return err;
}

/* The first call with a format takes the slow path, and the others the two fast ones. */
#define CHECK(...)                                                                            \
	for (int way = 0; way < 3; way++) {                                                   \
		errno = EXDEV;                                                                \
		REQUIRE(!(way < 2 ? perf_marker_printf(__VA_ARGS__) : forward(__VA_ARGS__))); \
		REQUIRE(errno == EXDEV);                                                      \
		printf(__VA_ARGS__);                                                          \
		putchar('\n');                                                                \
	}

static void expect_same(struct __test_metadata *_metadata, const char *command)
{
	char **printed = g_strsplit(shell_ok("markrec -e none -- %s", command), "\n", 0);
	const struct stream stream = stream_read();

	ASSERT_LT(0, stream.count);
	ASSERT_EQ(g_strv_length(printed) - 1, stream.count);
	entries_for_each(entry, stream)
		ASSERT_STREQ(*printed++, entry->text);
}

SCENARIO(reuses_memory)
{
	static char global[32];
	const size_t page = getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *edge = memcpy(pages + page - 3, "end", 3), format[32], text[32];
	const char *volatile none = NULL;

	REQUIRE(!mprotect(pages + page, page, PROT_NONE));
	recorder_stop();
	for (int i = 0; i < 2000; i++) {
		snprintf(text, sizeof(text), "text %d", i);
		CHECK("request %d from %s, took %.2f ms, %5d rows", i, text, i / 7.0, i);
		strcpy(format, i % 2 ? "%s and %d" : "%s");
		CHECK(format, text, i);
		strcpy(global, format);
		CHECK(global, text, i);
	}
	CHECK("%.3s %.*s", edge, 3, edge);
	CHECK("%s", none);
	REQUIRE(!munmap(pages, page));
	recorder_continue();
}

TEST(formats_and_strings_may_change_or_vanish_before_the_recorder_reads)
{
	expect_same(_metadata, "$SELF reuses_memory");
}

/* Enough rounds for each call to be the first in a chunk at some time. */
SCENARIO(takes_many_arguments)
{
	for (int i = 0; i < 300; i++) {
		const double x = i / 8.0;

		CHECK("none");
		CHECK("%.*s", i % 40, "a string that is longer than the short ones");
		CHECK("%d %d %d", i, -2, 3);
		CHECK("%.1f %d %.2f", x, i, -x);
		CHECK("%d %s %ld %c %s", i, "two", -3L, '4', "five");
		CHECK("%d %d %d %d %d %s", i, 2, 3, 4, 5, "six");
		CHECK("%g %g %g %g %g %g %g %g", x, 2., 3., 4., 5., 6., 7., 8.);
		CHECK("%g %g %g %g %g %g %g %g %g", x, 2., 3., 4., 5., 6., 7., 8., 9.);
		CHECK("%d %g %d %g %d %g %d %g %d %g %g %g %g %d %g", i, x, 2, 2., 3, 3., 4, 4., 5,
		      5., 6., 7., 8., 6, 9.);
		CHECK("%m %d %g %d %g %d %g %d %g %d %g %g %g %g %Lg %d %g", i, x, 2, 2., 3, 3., 4,
		      4., 5, 5., 6., 7., 8., .5L, 6, 9.);
	}
}

TEST(arguments_are_found_in_registers_and_on_the_stack)
{
	expect_same(_metadata, "$SELF takes_many_arguments");
}

/* Up to a double and two others, in each order, with a string around the length of a short one. */
SCENARIO(takes_few_arguments)
{
	for (int i = 0; i < 300; i++) {
		g_autofree char *text = g_strnfill(i % 40, (char)('a' + i % 26));
		const char *volatile maybe = i % 7 ? text : NULL;
		const double x = i / 8.0;

		CHECK("%s", maybe);
		CHECK("%.3f", x);
		CHECK("%s %d", text, i);
		CHECK("%d %s", i, text);
		CHECK("%s%s", text, text);
		CHECK("%.3f %d %ld", x, i, -3L * i);
		CHECK("%d %.3f %s", i, x, text);
		CHECK("%s %p %.3f", text, (void *)text, x);
		CHECK("%*d", i % 9, i);
		CHECK("a format that is longer than the part that is always copied: %d %s", i,
		      text);
	}
}

TEST(a_small_calls_arguments_go_from_their_registers_to_their_places)
{
	expect_same(_metadata, "$SELF takes_few_arguments");
}

/* What lies above an int in its register is the caller's business. */
SCENARIO(passes_dirty_registers)
{
	const char *volatile format = "%*.*d %c";
	const long dirt = 0x1234567800000000L;

	CHECK(format, dirt | 6, dirt | 4, dirt | 0xfffffffe, dirt | 'c');
}

TEST(an_int_is_only_the_lower_half_of_its_register)
{
	expect_same(_metadata, "$SELF passes_dirty_registers");
}

SCENARIO(depends_on_itself)
{
	int count = 0;

	CHECK("%m");
	CHECK("%2$s %1$d", 1, "two");
	CHECK("%Lf %ls %lc %300d|", 1.5L, L"wide", L'c', 1);
	CHECK("%*d|", 300, 1);
	CHECK("four%n", &count);
	count = 0;
	REQUIRE(!perf_marker_printf("four%n", &count) && count == 4);
	puts("four");

	CHECK("%.1f", 0.21);
	fesetround(FE_UPWARD);
	CHECK("%.1f", 0.21);
	fesetround(FE_TONEAREST);
	REQUIRE(setlocale(LC_NUMERIC, "commas") && !strcmp(g_strdup_printf("%.1f", 0.5), "0,5"));
	CHECK("%.1f", 0.21);
	CHECK("%'d", 1234567);
}

TEST(what_depends_on_the_process_is_formatted_there)
{
	shell("printf '%%s\\n' LC_NUMERIC 'decimal_point \",\"' 'thousands_sep \".\"' 'grouping 3' \\\n"
	      "'END LC_NUMERIC' >source\n"
	      "{ echo '<code_set_name> ANSI_X3.4-1968'; echo CHARMAP\n"
	      "for i in {0..127}; do printf '<U%%04X> \\\\x%%02x\\n' $i $i; done; echo END CHARMAP; } >map\n"
	      "localedef -c -f ./map -i ./source ./commas");
	expect_same(_metadata, "env LOCPATH=. $SELF depends_on_itself");
}

SCENARIO(has_many_formats)
{
	for (int i = 0; i < 3000; i++) {
		const char *format = g_strdup_printf("%.*d %%d %%.1f", i % 250, i);

		CHECK(format, i, 0.5);
	}
}

TEST(more_formats_than_the_library_remembers_are_right_too)
{
	expect_same(_metadata, "$SELF has_many_formats");
}

SCENARIO(counts_entries)
{
	struct arena_header *arena = own_arena();
	const char *chunk = (char *)arena + arena_chunk_offset(arena->terms.order, 0);

	for (int i = 0; i < 3; i++)
		REQUIRE(!perf_marker_printf("took %.2f ms", 1.5));
	for (int i = 0; i < 3; i++) {
		chunk = memmem(chunk + 1, 1000, "took %.2f ms", strlen("took %.2f ms"));
		REQUIRE(chunk);
	}
}

TEST(the_program_does_not_format_what_it_can_leave_to_the_recorder)
{
	EXPECT_EQ(3, stream_count(markers_of("$SELF counts_entries"), "mark", "took 1.50 ms"));
}

TEST(a_gate_matches_the_formatted_text)
{
	EXPECT_CONTAINS(shell_ok("markrec -e cpu-clock --start-on a -- $APPS/spinner 20 2>&1"),
			"160 written, 0 lost");
	EXPECT_LT(0, stream_count(stream_read(), "cpu-clock", "spin_a"));
}

TEST_HARNESS_MAIN
