// SPDX-License-Identifier: GPL-2.0
/* A signal in the very middle of a marker: its text is unreadable, and is copied after the stamp. */
#include <perfmark.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

static void (*interruption)(void);
static sigjmp_buf escape;
static int depth, max_depth;

static void on_fault(int number, siginfo_t *info, void *context)
{
	interruption();
	REQUIRE(!mprotect(info->si_addr, 1, PROT_READ));
}

static int mark_interrupted(uint64_t value, void (*by)(void))
{
	const struct sigaction action = { .sa_sigaction = on_fault,
					  .sa_flags = SA_SIGINFO | SA_NODEFER };

	interruption = by;
	REQUIRE(!sigaction(SIGSEGV, &action, NULL));
	return perf_marker_write(value,
				 mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

static void go_deeper(void)
{
	if (++depth < max_depth)
		mark_interrupted(depth, go_deeper);
}

SCENARIO(nests)
{
	max_depth = atoi(argument);
	mark_interrupted(0, go_deeper);
	perf_marker(9, "afterwards");
}

TEST(nested_markers_keep_their_order_and_one_too_deep_is_counted)
{
	const struct stream stream = markers_of("$SELF nests 4");
	const char *messages = shell_ok("markrec -e none -- $SELF nests 5 2>&1");

	ASSERT_EQ(5, stream.count);
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(i, stream.entries[i].value);
	EXPECT_CONTAINS(messages, "5 written, 1 lost");
	EXPECT_CONTAINS(messages, "more than three deep");
}

static void mark_and_die(void)
{
	perf_marker(1, "returned");
	raise(SIGKILL);
}

SCENARIO(dies_inside)
{
	mark_interrupted(0, mark_and_die);
}

TEST(a_handlers_marker_survives_although_the_interrupted_one_never_ends)
{
	EXPECT_EQ(128 + SIGKILL, shell("markrec -e none -- $SELF dies_inside").status);
	EXPECT_EQ(1, stream_count(stream_read(), "mark", "returned"));
}

static void jump_out(void)
{
	siglongjmp(escape, 1);
}

static __attribute__((noinline)) void abandon_at_depth(size_t bytes)
{
	char *padding = alloca(bytes);

	__asm__ __volatile__("" : : "r"(padding) : "memory");
	if (!sigsetjmp(escape, 1))
		mark_interrupted(0, jump_out);
}

SCENARIO(jumps)
{
	for (int i = 0; i < 200; i++) {
		abandon_at_depth(256 + i % 7 * 256);
		REQUIRE(!perf_marker(i, "after a jump"));
	}
	while (rings_claimed() > 4)
		usleep(10000);
}

TEST(handlers_can_leave_with_siglongjmp_again_and_again)
{
	EXPECT_EQ(200, stream_count(markers_of("$SELF jumps"), "mark", "after a jump"));
}

static void doze(void)
{
	usleep(1200000);
}

static void slow_or_steady(unsigned int number)
{
	if (number)
		mark_interrupted(1, doze);
	for (int i = 0; !number && i < 150; i++) {
		perf_marker(0, "steady");
		usleep(10000);
	}
}

SCENARIO(stalls)
{
	threads_run(2, slow_or_steady);
}

TEST(a_thread_that_stalls_after_its_stamp_puts_nothing_out_of_order)
{
	EXPECT_EQ(151, markers_of("$SELF stalls").count);
	EXPECT_EQ(151, count_of(perf_read("script"), "\n"));
}

static void mark_once(unsigned int number)
{
	perf_marker(0, "once");
}

SCENARIO(stalls_after_a_jump)
{
	abandon_at_depth(256);
	for (int i = 0; i < 25; i++) {
		usleep(100000);
		threads_run(1, mark_once);
	}
	threads_run(2, slow_or_steady);
}

TEST(a_stall_keeps_the_order_after_the_recorder_has_given_up_on_another_thread)
{
	EXPECT_EQ(176, markers_of("$SELF stalls_after_a_jump").count);
}

TEST_HARNESS_MAIN
