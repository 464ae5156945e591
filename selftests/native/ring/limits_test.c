// SPDX-License-Identifier: GPL-2.0
/* The recorder at each of its limits and just beyond, under a cap on its memory. */
#include <fcntl.h>
#include <linux/perfmark.h>
#include <perfmark.h>
#include <pthread.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define THREADS 4000

/* Caps markrec's data, and not its address space, which the rings fill. The program has no cap. */
static struct result capped(unsigned int megabytes, const char *options, const char *command)
{
	return shell("ulimit -Sn hard -Sd %u; markrec %s -- prlimit --data=unlimited %s",
		     megabytes << 10, options, command);
}

#define TIMES(count, text) "$(printf -- '" text "%.0s' {1.." #count "})"

TEST(each_option_takes_its_limit_and_refuses_more)
{
	static const struct {
		const char *most, *more, *message;
	} limits[] = {
		{ TIMES(256, "-e page-faults:u "), TIMES(257, "-e page-faults:u "),
		  "limit of 256" },
		{ "-e software/config=" TIMES(1006, "0") "/u",
		  "-e software/config=" TIMES(1007, "0") "/u", "limit of 1024 bytes" },
		{ "--only-in=x{1..16}", "--only-in=x{1..17}", "at most 16 patterns" },
		{ "--start-on=" TIMES(254, "x"), "--start-on=" TIMES(255, "x"),
		  "limit of 254 bytes" },
		{ "--keep-slow=x{1..16}=1ms", "--keep-slow=x{1..17}=1ms", "at most 16 spans" },
		{ "--flight=64G", "--flight=65G", "limit of 65536 MiB" },
	};

	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		const struct result most = capped(64, limits[i].most, "touch ran");
		const struct result more = capped(64, limits[i].more, "touch refused");

		EXPECT_STATUS(0, most);
		EXPECT_STATUS(125, more);
		EXPECT_CONTAINS(more.err, limits[i].message);
		EXPECT_EQ(0, unlink("ran"));
	}
	EXPECT_NE(0, access("refused", F_OK));
}

static pthread_barrier_t together;

static void mark_together(unsigned int number)
{
	REQUIRE(!perf_marker(number, "here"));
	pthread_barrier_wait(&together);
}

SCENARIO(many_threads)
{
	pthread_barrier_init(&together, NULL, THREADS);
	threads_run(THREADS, mark_together);
}

TEST(thousands_of_threads_mark_at_once)
{
	const struct result result = capped(64, "-e none", "$SELF many_threads");

	EXPECT_STATUS(0, result);
	EXPECT_EQ(THREADS, stream_count(stream_read(), "mark", "here"));
}

#define PACED "--control fifo:control,ack "
#define KEEP_NOTHING "--keep-slow=request=1h --keep-normal=0.0000001%"

/* 440 MiB inside a span that is never slow. It waits for markrec after each 4 MiB. */
SCENARIO(long_span)
{
	const int control = open("control", O_WRONLY), ack = open("ack", O_RDONLY);
	const char *text = g_strnfill(PERFMARK_TEXT_MAX, 'x');
	char answer[16];

	perf_marker_begin("request", 0);
	for (int i = 1; i <= 120000; i++) {
		perf_marker(i, text);
		if (i % 1000 == 0)
			REQUIRE(write(control, "ping\n", 5) == 5 &&
				read(ack, answer, sizeof(answer)) > 0);
	}
	perf_marker_end("request");
}

TEST(what_waits_under_keep_slow_is_bounded)
{
	struct result result;

	shell_ok("mkfifo control ack");
	result = capped(352, "-e none --ring-size=32M -o /dev/null " PACED KEEP_NOTHING,
			"$SELF long_span");
	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "kept 1 instances before their time, when 256 MiB");
}

TEST_HARNESS_MAIN
