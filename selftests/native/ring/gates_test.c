// SPDX-License-Identifier: GPL-2.0
/* Gates under strain, and what needs a real clock. */
#include <dirent.h>
#include <fcntl.h>
#include <perfmark.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>

#include "harness/pages.h"
#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/test.h"
#include "proto/gate.h"

#define GATED "markrec " FAULTS " --only-in request -- "
#define DEFAULT_TIMEOUT "env -u PERFMARK_GATE_TIMEOUT_MS "

DEFINE_TOUCH(touch_wanted)
DEFINE_TOUCH(touch_unwanted)

static void request(unsigned int number)
{
	perf_marker_begin("request", number);
	touch_wanted();
	perf_marker_end("request");
	touch_unwanted();
}

/* Each step depends on the last, so every copy of this function runs at the same speed. */
#define DEFINE_WORK(name)                                                           \
	static __attribute__((noinline, no_icf, aligned(64))) void name(long steps) \
	{                                                                           \
		for (uint64_t state = 1; steps; steps--) {                          \
			state = state * state + 3;                                  \
			__asm__ __volatile__("" : "+r"(state));                     \
		}                                                                   \
	}

DEFINE_WORK(work_fifth)
DEFINE_WORK(work_rest)
DEFINE_WORK(work_outside)

static long steps_in_10_us(void)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < 50; i++) {
		const uint64_t start = monotonic_ns();

		work_outside(100000);
		best = MIN(best, monotonic_ns() - start);
	}
	return (long)(100000 * UINT64_C(10000) / best);
}

SCENARIO(short_spans)
{
	const long steps = steps_in_10_us();

	for (int i = 0; i < 20000; i++) {
		perf_marker_begin("request", 0);
		work_fifth(steps);
		work_rest(4 * steps);
		perf_marker_end("request");
		work_outside(steps);
	}
}

TEST(a_profile_of_50_us_spans_is_unbiased)
{
	unsigned int fifth, rest;
	const char *text;

	shell_ok("markrec -F 1999 --only-in request -- $SELF short_spans");
	text = shell_ok("markrec script");
	fifth = count_of(text, " work_fifth+");
	rest = count_of(text, " work_rest+");
	TH_LOG("%u and %u samples", fifth, rest);
	ASSERT_LT(500, fifth + rest);
	EXPECT_LE(13, 100 * fifth / (fifth + rest));
	EXPECT_GE(27, 100 * fifth / (fifth + rest));
	EXPECT_EQ(0, count_of(text, " work_outside+"));
}

SCENARIO(spans_of)
{
	const unsigned int ms = atoi(argument);

	for (int i = 0; i < (ms ? 5 : 50000); i++) {
		PERF_MARKER_SCOPE("request", 0);

		if (ms)
			cpu_burn(ms);
	}
}

TEST(gates_that_do_not_pay_or_match_are_named)
{
	const char *log = shell_ok(
		"markrec --only-in Request --start-on go --stop-on stop -- $SELF spans_of 1 2>&1");

	EXPECT_CONTAINS(log, "no span with such a name began");
	EXPECT_CONTAINS(log, "no marker matched --start-on");
	EXPECT_CONTAINS(log, "no marker matched --stop-on");
	EXPECT_CONTAINS(shell_ok("markrec --only-in request -- $SELF spans_of 0 2>&1"),
			"too short");
	EXPECT_LACKS(shell_ok("markrec --only-in request -- $SELF spans_of 20 2>&1"), "--only-in");
}

static int descriptors_open(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int count = 0;

	for (struct dirent *entry; (entry = readdir(dir));) {
		char target[64] = "";

		readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1);
		count += strstr(target, "perf_event") || strstr(target, "socket");
	}
	closedir(dir);
	return count;
}

static int at_start;

static void has_none(void)
{
	REQUIRE(descriptors_open() == at_start);
}

SCENARIO(churns)
{
	at_start = descriptors_open();
	for (int i = 0; i < 10; i++)
		threads_run(5, request);
	has_none();
	request(0);
	REQUIRE(descriptors_open() == at_start + 1);
	child_join(child_start(has_none));
}

TEST(no_descriptor_outlives_its_thread_or_crosses_a_fork)
{
	shell_ok(GATED "$SELF churns");
	EXPECT_EQ(51, touches_in(perf_read("script"), "touch_wanted"));
}

SCENARIO(careless)
{
	if (argument) {
		touch_unwanted();
		request(0);
		return;
	}
	request(0);
	closefrom(3);
	while (open("/dev/null", O_RDONLY) < 100)
		continue;
	perf_marker_begin("request", 0);
	touch_wanted();
	closefrom(3);
	perf_marker_end("request");
	touch_unwanted();

	perf_marker_begin("request", 0);
	execl("/proc/self/exe", "careless", "careless", "again", NULL);
	REQUIRE(false);
}

TEST(closing_descriptors_or_an_exec_leaves_no_sampling_event_running)
{
	shell_ok(GATED "$SELF careless");
	EXPECT_EQ(3, touches_in(shell_ok("markrec script"), "touch_wanted"));
	EXPECT_EQ(0, touches_in(shell_ok("markrec script"), "touch_unwanted"));
}

SCENARIO(two_threads)
{
	threads_run(2, request);
}

TEST(threads_in_another_pid_namespace_get_their_own_sampling_events)
{
	shell_ok(GATED "unshare --pid --fork $SELF two_threads");
	EXPECT_EQ(2, touches_in(shell_ok("markrec script"), "touch_wanted"));
}

static pthread_barrier_t together;

static void request_together(unsigned int number)
{
	request(number);
	pthread_barrier_wait(&together);
}

SCENARIO(crowd)
{
	const struct rlimit limit = { 128, 128 };

	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
	pthread_barrier_init(&together, NULL, 35);
	threads_run(35, request_together);
}

TEST(threads_beyond_the_share_of_descriptors_are_counted)
{
	EXPECT_CONTAINS(shell_ok(GATED "$SELF crowd 2>&1"), "3 spans went unsampled");
	EXPECT_EQ(32, touches_in(shell_ok("markrec script"), "touch_wanted"));
}

SCENARIO(reads_the_kernel)
{
	const int zero = open("/dev/zero", O_RDONLY);
	static char buffer[1 << 20];

	PERF_MARKER_SCOPE("request", 0);
	for (int i = 0; i < 2000; i++)
		REQUIRE(read(zero, buffer, sizeof(buffer)) > 0);
}

TEST(a_program_with_less_privilege_is_given_no_kernel_addresses)
{
	shell_ok("markrec --only-in request -- $SELF reads_the_kernel");
	EXPECT_CONTAINS(shell_ok("markrec script"), "[kernel.kallsyms]");
	shell_ok("markrec --only-in request -- setpriv --bounding-set=-all $SELF reads_the_kernel");
	EXPECT_LACKS(shell_ok("markrec script"), "[kernel.kallsyms]");
}

static const volatile struct gate_status *gate_status(void)
{
	g_autofree char *path = g_strconcat(getenv(GATE_ENVIRONMENT), "/status", NULL);
	static const struct gate_status *status;

	if (!status)
		status =
			mmap(NULL, sizeof(*status), PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
	REQUIRE(status != MAP_FAILED);
	return status;
}

/* The best of several stalls, since any one may be long on a busy machine. */
SCENARIO(stops_the_recorder)
{
	uint64_t shortest = UINT64_MAX;

	for (int stall = 0; stall < 3; stall++) {
		uint64_t start;

		recorder_stop();
		start = monotonic_ns();
		for (int i = 0; i < 25; i++) {
			perf_marker(0, "go");
			perf_marker(0, "halt");
		}
		shortest = MIN(shortest, monotonic_ns() - start);
		recorder_continue();
		while (gate_status()->stalled)
			usleep(1000);
	}
	printf("%d\n", (int)(shortest / 1000000));
}

TEST(a_stopped_recorder_holds_the_program_up_once_for_50_ms)
{
	const struct result result = shell(
		DEFAULT_TIMEOUT "markrec --start-on go --stop-on halt -- $SELF stops_the_recorder");

	EXPECT_STATUS(0, result);
	EXPECT_LE(50, atoi(result.out));
	EXPECT_GT(1000, atoi(result.out));
	EXPECT_CONTAINS(result.err, "until its timeout 3 times");
	EXPECT_CONTAINS(result.err, "150 switches came after");
}

SCENARIO(asks_a_stopped_recorder)
{
	recorder_stop();
	for (int i = 0; i < 50; i++)
		request(0);
	recorder_continue();
}

TEST(spans_that_got_no_answer_are_counted)
{
	EXPECT_CONTAINS(shell_ok(DEFAULT_TIMEOUT GATED "$SELF asks_a_stopped_recorder 2>&1"),
			"50 spans went unsampled: markrec did not answer in time");
}

static void fill_the_output(void)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/1", getppid());
	struct pollfd output = { .fd = open(path, O_WRONLY | O_NONBLOCK), .events = POLLOUT };

	REQUIRE(output.fd >= 0);
	for (int i = 0; i < 2000; i++)
		perf_marker(0, "filler");
	while (poll(&output, 1, 0))
		usleep(1000);
	close(output.fd);
}

SCENARIO(behind_a_full_pipe)
{
	fill_the_output();
	for (int round = 0; round < 3; round++) {
		perf_marker(0, "go");
		threads_run(atoi(argument), request);
		perf_marker(0, "halt");
		perf_marker_begin("request", 0);
		touch_unwanted();
		perf_marker_end("request");
	}
	REQUIRE(g_file_set_contents("done", "1", -1, NULL));
}

/* The harness's long timeout is like that of release 0.1, so only the recorder can pass this. */
TEST(gates_are_answered_while_the_output_blocks)
{
	const char *log =
		shell_ok("exec 3>&1; markrec -o - " FAULTS
			 " --start-on go --stop-on halt --only-in request \\\n"
			 " -- $SELF behind_a_full_pipe 2 2>&3 | { await done; cat >perf.data; }");

	EXPECT_LACKS(log, "timeout");
	EXPECT_LACKS(log, "unsampled");
	EXPECT_EQ(6, touches_in(shell_ok("markrec script"), "touch_wanted"));
	EXPECT_EQ(0, touches_in(shell_ok("markrec script"), "touch_unwanted"));
}

static void empty_request(unsigned int number)
{
	PERF_MARKER_SCOPE("request", number);
}

SCENARIO(churns_behind_a_full_pipe)
{
	fill_the_output();
	for (int i = 0; i < 1030; i++)
		threads_run(1, empty_request);
	REQUIRE(g_file_set_contents("done", "1", -1, NULL));
}

TEST(the_rings_that_wait_for_a_blocked_output_are_bounded)
{
	EXPECT_CONTAINS(
		shell_ok(
			"exec 3>&1; markrec -o - -m 16K --only-in request \\\n"
			" -- $SELF churns_behind_a_full_pipe 2>&3 | { await done; cat >perf.data; }"),
		"6 spans went unsampled: too many threads began while markrec waited");
}

SCENARIO(outlives)
{
	at_start = descriptors_open();
	request(0);
	REQUIRE(g_file_set_contents("started", "1", -1, NULL));
	while (access("ended", F_OK))
		usleep(1000);
	request(0);
	REQUIRE(!perf_marker(0, "go"));
	has_none();
	REQUIRE(g_file_set_contents("survived", "1", -1, NULL));
}

TEST(a_program_outlives_its_gates)
{
	shell_ok("echo '$SELF outlives & until [ -s started ]; do sleep 0.05; done' >launcher\n"
		 "markrec --only-in request --stop-on go -- sh launcher\n"
		 "echo >ended; await survived");
	EXPECT_EQ(1, stream_count(stream_read(), "begin", "request"));
}

TEST_HARNESS_MAIN
