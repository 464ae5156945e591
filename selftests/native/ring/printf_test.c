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

/* The first call with a format takes the slow path, and the second the fast one. */
#define BOTH(...)                                          \
	for (int twice = 0; twice < 2; twice++) {          \
		errno = EXDEV;                             \
		REQUIRE(!perf_marker_printf(__VA_ARGS__)); \
		REQUIRE(errno == EXDEV);                   \
		printf(__VA_ARGS__);                       \
		putchar('\n');                             \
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
	const size_t page = getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *edge = memcpy(pages + page - 3, "end", 3), format[32], text[32];
	const char *volatile none = NULL;

	REQUIRE(!mprotect(pages + page, page, PROT_NONE));
	recorder_stop();
	for (int i = 0; i < 2000; i++) {
		snprintf(text, sizeof(text), "text %d", i);
		BOTH("request %d from %s, took %.2f ms, %5d rows", i, text, i / 7.0, i);
		strcpy(format, i % 2 ? "%s and %d" : "%s");
		BOTH(format, text, i);
	}
	BOTH("%.3s %.*s", edge, 3, edge);
	BOTH("%s", none);
	REQUIRE(!munmap(pages, page));
	recorder_continue();
}

TEST(formats_and_strings_may_change_or_vanish_before_the_recorder_reads)
{
	expect_same(_metadata, "$SELF reuses_memory");
}

SCENARIO(depends_on_itself)
{
	int count = 0;

	BOTH("%m");
	BOTH("%2$s %1$d", 1, "two");
	BOTH("%Lf %ls %lc %300d|", 1.5L, L"wide", L'c', 1);
	BOTH("%*d|", 300, 1);
	BOTH("four%n", &count);
	count = 0;
	REQUIRE(!perf_marker_printf("four%n", &count) && count == 4);
	puts("four");

	BOTH("%.1f", 0.21);
	fesetround(FE_UPWARD);
	BOTH("%.1f", 0.21);
	fesetround(FE_TONEAREST);
	REQUIRE(setlocale(LC_NUMERIC, "commas") && !strcmp(g_strdup_printf("%.1f", 0.5), "0,5"));
	BOTH("%.1f", 0.21);
	BOTH("%'d", 1234567);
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

		BOTH(format, i, 0.5);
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
