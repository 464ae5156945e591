// SPDX-License-Identifier: GPL-2.0
/* -a, -C and -G, and tracepoints beside markers. */
#include <perfmark.h>
#include <pthread.h>

#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define CGROUP "/sys/fs/cgroup/service"

DEFINE_TOUCH(touch_on_0)
DEFINE_TOUCH(touch_on_1)

static void obey(char order)
{
	cpu_hop(0);
	perf_marker(order, "on 0");
	touch_on_0();
	cpu_hop(1);
	perf_marker(order, "on 1");
	touch_on_1();
}

SCENARIO(service)
{
	orders_serve(obey);
}

SCENARIO(once)
{
	obey(0);
}

TEST(all_cpus_have_a_running_programs_markers_and_the_kernels_tracepoints)
{
	const char *text;

	text = shell_ok(CONVERSATION "$SELF service & service=$!; order a\n"
				     "markrec -a -e 'sched:sched_sw?tch' " FAULTS
				     " --control fifo:ctl,ack 2>&1 &\n"
				     "tell evlist; order b; tell stop; order q; wait $!");
	EXPECT_CONTAINS(text, "page-faults:u\nsched:sched_switch\n");
	text = shell_ok("markrec script");
	EXPECT_EQ(2, count_of(text, " 98 on "));
	EXPECT_EQ(1, touches_in(text, "touch_on_0"));
	EXPECT_EQ(1, touches_in(text, "touch_on_1"));
	EXPECT_TRUE(g_regex_match_simple(
		"targets_test .*sched:sched_switch .*\tprev_comm=targets_test .* prev_state=S ==> next",
		text, 0, 0));

	text = perf_read("script --show-switch-events -F trace:comm,event,trace");
	EXPECT_CONTAINS(text, "perfmark:marker: mark 98 on 1");
	EXPECT_TRUE(g_regex_match_simple("sched:sched_switch: .*targets_test", text, 0, 0));
	EXPECT_CONTAINS(text, "SWITCH_CPU_WIDE");
}

/* The program maps its code on the CPU that is not recorded. */
TEST(one_cpu_has_its_own_records_and_every_name)
{
	const char *text;

	shell_ok("taskset 1 markrec -C 1 " FAULTS " -- taskset 3 $SELF once");
	text = shell_ok("markrec script");
	EXPECT_EQ(1, touches_in(text, "touch_on_1"));
	EXPECT_EQ(1, count_of(text, " on 1\n"));
	EXPECT_LACKS(text, "[000]");
}

TEST(a_cgroup_has_its_tasks_while_they_are_in_it)
{
	const char *text;

	shell_ok(CONVERSATION "mkdir -p " CGROUP "/below; $SELF service & service=$!\n"
			      "markrec -G /service " FAULTS " --control fifo:ctl,ack &\n"
			      "tell ping; order a; echo $service >" CGROUP
			      "/below/cgroup.procs; order b\n"
			      "tell stop; order q; wait $!");
	text = shell_ok("markrec script");
	EXPECT_EQ(2, count_of(text, " on "));
	EXPECT_EQ(2, count_of(text, " 98 on "));
	EXPECT_EQ(1, touches_in(text, "touch_on_1"));
}

/* The list of online CPUs starts at 1, so a CPU's number differs from its index. */
TEST(a_gap_in_the_cpus_numbers_is_passed_over)
{
	const struct result result = shell(
		"mkdir -p sys/devices/system/cpu; ln -s /sys/bus sys; echo 1 >sys/devices/system/cpu/online\n"
		"export SYSFS_PATH=$PWD/sys; markrec -C 0; markrec -a -e none -- $SELF once");
	const struct stream stream = stream_read();

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "CPU 0 is offline");
	ASSERT_EQ(1, stream.count);
	EXPECT_EQ(1, stream.entries[0].cpu);
}

TEST(an_offline_cpu_that_comes_back_is_named)
{
	const char *log = shell_ok(
		"cpu=/sys/devices/system/cpu/cpu1/online; trap \"echo 1 >$cpu\" EXIT; echo 0 >$cpu\n"
		"markrec -a -e none -- bash -c \"echo 1 >$cpu\" 2>&1");

	EXPECT_CONTAINS(log, "CPU 1 came online");
}

TEST(a_cpu_that_was_offline_for_a_moment_is_named)
{
	const char *log =
		shell_ok("cpu=/sys/devices/system/cpu/cpu1/online\n"
			 "markrec -a -e none -- bash -c \"echo 0 >$cpu; echo 1 >$cpu\" 2>&1");

	EXPECT_CONTAINS(log, "CPU 1 went offline");
	EXPECT_LACKS(log, "CPU 0");
}

static void sleep_until_killed(unsigned int number)
{
	if (number == 19)
		g_file_set_contents("ready", "1", -1, NULL);
	pause();
}

SCENARIO(many_threads)
{
	threads_run(20, sleep_until_killed);
}

TEST(the_descriptor_limit_is_raised_or_named_and_so_is_privilege)
{
	const struct result result = shell(
		AS_NOBODY "$SELF many_threads & await ready; ulimit -n 64\n" AS_NOBODY
			  "markrec -p $!; " AS_NOBODY "markrec -p $$; " AS_NOBODY "markrec -a\n"
			  "markrec -p $! -e none --duration 1ms; status=$?; kill $!; exit $status");

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "descriptors, and the limit is 64\ntry: ");
	EXPECT_CONTAINS(result.err, "it is another user's");
	EXPECT_CONTAINS(result.err, "forbids watching whole CPUs");
}

static pthread_barrier_t together;

static void request(unsigned int number)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	/* Threads take turns. Otherwise the last one's gate times out on the debug kernel. */
	pthread_mutex_lock(&turn);
	perf_marker_begin("request", number);
	pthread_mutex_unlock(&turn);
	pthread_barrier_wait(&together);
	perf_marker_end("request");
}

SCENARIO(crowd)
{
	pthread_barrier_init(&together, NULL, 40);
	threads_run(40, request);
}

TEST(gated_threads_beyond_the_locked_memory_are_counted)
{
	const char *log;

	/* While the arm64 guest waits for the host's files, its clock leaps past a gate's timeout. */
	for (int run = 0; run < 2; run++)
		log = shell_ok("ulimit -l 0; " AS_NOBODY
			       "markrec --only-in request -- $SELF crowd 2>&1");

	EXPECT_CONTAINS(log, "threads got no sampling event");
	EXPECT_CONTAINS(log, "no locked memory left");
	EXPECT_EQ(80, summary_parse(log).written);
}

TEST_HARNESS_MAIN
